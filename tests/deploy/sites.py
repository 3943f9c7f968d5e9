"""Describes another site to our programs, through site.c."""

from support import BUILD


def site(folder, files=None, **settings):
    """The environment in which `files` stand for the system's own. site.c lists the settings."""
    root = folder / "site"
    for path, text in (files or {}).items():
        (root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        (root / path.lstrip("/")).write_text(text)
    return {
        "LD_PRELOAD": str(BUILD / "tests/site.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "SITE_ROOT": str(root),
        **{f"SITE_{name.upper()}": value for name, value in settings.items()},
    }


def amd_node(*versions):
    """The driver's files on a node with a CPU and these GPUs, of which gfx90a is 90010."""
    nodes = {
        f"/sys/class/kfd/kfd/topology/nodes/{number}/properties": f"simd_count 4\ngfx_target_version {version}\n"
        for number, version in enumerate((0, *versions))
    }
    return {"/dev/kfd": "", **nodes}
