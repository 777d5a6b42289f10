"""Who is who: the linker, its evidence, and what it learns about a site."""
