"""The families of questions by name. Each is a subclass of `family.Family` in a file of its own."""

FAMILIES = {
    "twins": "sorites.families.twins:Twins",
    "machine": "sorites.families.machine:Machine",
}

DEFAULT_FAMILY = "twins"
