"""Model definitions, the `Model` interface, the registry and the `.params` file format."""
