% A family. Try: sorites prove examples/rules.pl 'ancestor(ann, cy)'
parent(ann, bob).
parent(bob, cy).
parent(cy, dee).

ancestor(X, Y) :- parent(X, Y).
ancestor(X, Z) :- parent(X, Y), ancestor(Y, Z).

% A minus sign is explicit negation, which holds only where it is stated or derived.
-ancestor(Y, X) :- ancestor(X, Y).
