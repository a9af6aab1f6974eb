"""The logic of `all`, `no`, `some` and `some … not`, over terms that name non-empty sets."""
