"""The intrinsic functions, by family. `versions` says which version has which."""
