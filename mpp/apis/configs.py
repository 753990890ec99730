"""Finding a config by name or path, and changing it."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from mmengine.config import Config

from mpp.apis.custom import import_custom
from mpp.apis.variables import check_variables
from mpp.engine.config.check import TOP_LEVEL
from mpp.engine.config.inheritance import note_stated
from mpp.engine.config.keys import STAGES, flatten
from mpp.engine.config.tree import CONFIG_ROOT
from mpp.errors import UserError, naming, unknown
from mpp.registry import call_checked


def config_names() -> list[str]:
    paths = (path.relative_to(CONFIG_ROOT) for path in CONFIG_ROOT.rglob("*.py"))
    return sorted(path.with_suffix("").as_posix() for path in paths if path.parts[0] != "_base_")


def find_config(config: str | Path) -> Path:
    """A file, a name such as `mpp/pretrain_shapenet`, or the name of a zoo model."""
    if Path(config).is_file():
        return Path(config)
    name, names = str(config).removesuffix(".py"), config_names()
    for candidate in name, f"zoo/{name}":
        if candidate in names:
            return CONFIG_ROOT / f"{candidate}.py"
    if alike := [known for known in names if Path(known).name == Path(name).name]:
        raise UserError(f"Unknown config {str(config)!r}. Did you mean {' or '.join(alike)}?")
    beside = map(str, Path(config).parent.glob("*.py")) if Path(config).suffix == ".py" else ()
    raise unknown("config", str(config), [*names, *beside])


def config_name(config: str | Path) -> str:
    """The name of one of our configs, however it was given, and else the path without `.py`."""
    path = find_config(config)
    ours = path.resolve().is_relative_to(CONFIG_ROOT)
    return (path.resolve().relative_to(CONFIG_ROOT) if ours else path).with_suffix("").as_posix()


def load_config(config: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    path, sources = find_config(config), dict[Path, str]()
    if path.suffix not in (".py", ".json", ".yaml", ".yml"):
        raise UserError(
            f"{path} is no config. Give a .py, .yaml or .json file, or a config's name."
        )
    try:
        with TemporaryDirectory() as scratch:
            readable = _with_real_bases(path, scratch, sources)
            cfg = Config.fromfile(readable, import_custom_modules=False)
        vars(cfg)["_filename"] = str(path)
        import_components(cfg)
    except Exception as error:  # a config is the user's program, and may raise anything
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        raise UserError(f"Cannot read the config {path}: {kind}{error}") from error
    vars(cfg)["_helpers"] = check_variables(sources, TOP_LEVEL)
    if "model" not in cfg:
        raise UserError(f"The config {path} has no `model`.")
    cfg.setdefault("default_scope", "mpp")
    cfg.setdefault("work_dir", str(Path("work_dirs", path.stem)))
    apply_options(cfg, options or {})
    return cfg


def _with_real_bases(path: Path, scratch: str, sources: dict[Path, str]) -> Path:
    """The file, or a copy that has paths for the `mpp::NAME` among its bases and theirs.

    The code of each of the user's files is left in `sources`.
    mmengine's own `package::` bases need pkg_resources, and know only OpenMMLab's packages.
    """
    if path.suffix != ".py" or path.resolve().is_relative_to(CONFIG_ROOT):
        return path
    copy = Path(mkdtemp(dir=scratch), path.name)
    Config._substitute_predefined_vars(str(path.absolute()), str(copy))
    Config._substitute_env_variables(str(copy), str(copy))
    sources[path] = copy.read_text("utf-8")
    given, real = [path.absolute().parent / base for base in Config._get_base_files(str(copy))], []
    for base in given:
        _, ours, name = str(base).partition("mpp::")
        if ours:
            real.append(CONFIG_ROOT / name if (CONFIG_ROOT / name).is_file() else find_config(name))
        else:
            real.append(_with_real_bases(base, scratch, sources) if base.is_file() else base)
    if real == given:
        return path
    bases = [str(base.absolute()) for base in real]  # mmengine heeds the first `_base_` alone
    copy.write_text(f"_base_ = {bases!r}\n{sources[path]}", "utf-8")
    return copy


def import_components(cfg: Config) -> None:
    """Those that its `custom_imports` names."""
    if options := cfg.get("custom_imports"):
        with naming("custom_imports"):
            if not isinstance(options, Mapping):
                raise UserError(f"It takes dict(imports=[...]), not {options!r}.")
            call_checked(partial(import_custom, Path(cfg.filename or "").parent), options)


def apply_options(cfg: Config, options: Mapping[str, Any]) -> None:
    """Set dotted keys, such as `model.masker.ratio`."""
    note_stated(cfg, options)
    for key, value in options.items():
        _check_top_level(cfg, top := key.partition(".")[0])
        _open_path(cfg, key)
        try:
            cfg.merge_from_dict({key: value})
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(f"Cannot set {key}={value!r} in this config: {error}") from error
        if top == "custom_imports":  # mmengine acts on it only as it reads a file
            import_components(cfg)


def _check_top_level(cfg: Config, name: str) -> None:
    if name in vars(cfg).get("_helpers", ()):
        raise UserError(
            f"{name} is a variable that {cfg.filename} has used already, so setting it would "
            "change nothing. Set the keys that it went into."
        )
    if name not in (known := {*TOP_LEVEL, *cfg}):
        if deeper := [key for key in flatten(cfg) if key.endswith(f".{name}")]:
            raise UserError(f"Unknown config key {name!r}. Did you mean {' or '.join(deeper)}?")
        raise unknown("config key", name, known)


def _open_path(cfg: Config, key: str) -> None:
    """Make sure that each name of a dotted key lies in a dict, or is a dict's place in a list."""
    section: Any = cfg
    for depth, name in enumerate(names := key.split(".")):
        above = ".".join(names[:depth])
        if isinstance(section, dict | Config):
            if depth + 1 < len(names) and section.get(name, {}) is None:
                del section[name]  # mmengine merges nothing into None
            section = section.get(name, {})
        elif not (section and isinstance(section, list) and isinstance(section[0], Mapping)):
            raise UserError(f"Cannot set {key}: {above} is set whole, as in {above}=VALUE.")
        elif name in map(str, range(len(section))):
            section = section[int(name)]
        else:
            raise UserError(
                f"Cannot set {key}: {above} is a list. Give a place in it, from {above}.0 to "
                f"{above}.{len(section) - 1}."
            )


def require_loaders(cfg: Config, *stages: str) -> None:
    for stage in stages:
        if not cfg.get(f"{stage}_dataloader"):
            raise UserError(f"The config {cfg.filename} has no `{stage}_dataloader`.")


def set_in_loaders(cfg: Config, key: str, value: Any, stages: Sequence[str] = STAGES) -> None:
    """Set a dotted key in each data loader that the config has."""
    loaders = (f"{stage}_dataloader" for stage in stages)
    apply_options(cfg, {f"{loader}.{key}": value for loader in loaders if cfg.get(loader)})
