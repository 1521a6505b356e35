"""`connect` and `disconnect`: make, move and remove a host's links and hooks."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillforge.connect.activity import gather
from skillforge.connect.adopt import import_installed, take_over
from skillforge.connect.hook_settings import HookSettings, Plugin, find_program, hook_command, hook_file
from skillforge.connect.links import Drift, Links, folders_to_update, follow
from skillforge.connect.live import Live
from skillforge.connect.overlaps import overlaps
from skillforge.connect.problems import command_for, host_has_moved, link_problems, shadows, uncommitted
from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.core.text import count
from skillforge.hosts import remember_skill
from skillforge.hosts.connections import Connection, Record, Subset, changing, read_record
from skillforge.hosts.registry import host_named, installed, locate
from skillforge.hosts.routing import is_within
from skillforge.library.agents import known_agent
from skillforge.library.context import Context, Note
from skillforge.library.revision import Revision
from skillforge.observe.ledger import open_ledger
from skillforge.store.agents import retire_agent


@dataclass(frozen=True)
class Wiring:
    """What `connect` or `disconnect` did, or would do."""

    host: str
    agent: str
    project: str | None
    changes: list[str] = field(default_factory=list)  # none, if it already was as asked
    notes: list[Note] = field(default_factory=list)
    adoptable: list[str] = field(default_factory=list)  # skills in the host's folder, outside the library


def connect(
    context: Context,
    name: str | os.PathLike[str],
    project: str | os.PathLike[str] | None,
    *,
    adopt: bool = False,
    copy: bool = False,
    past: bool = False,
    skills: Sequence[str] = (),
    bundles: Sequence[str] = (),
    exclusive: bool = False,
    all_skills: bool = False,
    dry_run: bool = False,
) -> Wiring:
    """Link each enabled skill into the host's folder, install the hooks and watch its transcripts."""
    name, folder, record = _host(name), _project(project), read_record(context.home)
    if folder and not os.path.isdir(folder):
        raise SkillforgeError(f"{project} is not a folder.")
    connection = _planned(record, name, context.agent, folder, 0 if past else context.clock())
    host = host_named(name)
    copy = copy or not host.follows_links or bool(folder and not host.follows_project_links)
    links, result = Links(record, connection), Wiring(name, context.agent, folder or None)
    home = record.home if record.is_at(context.home) else str(context.home.root)
    known = record.subsets.get(connection.skills)
    asked = Subset([*skills], [*bundles], exclusive)
    subset = _checked(context, asked, all_skills, folder, links.others() if adopt else [])
    subset = subset or (None if all_skills else known)
    if connection.hooks and hooked(record, connection, home).is_changed:
        result.changes.append(f"add skillforge's hooks to {connection.hooks}")
    if connection != record.find(name, folder):
        age = "old and new" if past else "new"
        result.changes.extend(f"read {age} conversations in {path}" for path in connection.transcripts)
    if subset != known:
        chosen = f"only {subset}" if subset else "every skill"
        result.changes.append(f"serve {chosen} in {links.folder}")
    is_new = not record.find(name, folder)
    _attach(record, connection, subset)  # to the record that was read, which is not saved
    drifts = {one.folder: one.drift() for one in folders_to_update(record, context.agent)}
    missing = drifts[links.folder].missing if links.folder in drifts else []
    tip = context.write(lambda transaction: transaction.head, dry_run)
    adopted, refusals = import_installed(context, links, folder, dry_run) if adopt else ([], [])
    moving = f"from {links.folder}, and move each to {context.home.backups}"
    result.changes.extend([f"import {', '.join(one.place.name for one in adopted)} {moving}"] * bool(adopted))
    result.notes.extend(refusals)
    # An adopted skill was there, and must stay.
    subset = subset and replace(subset, skills=sorted({*subset.skills, *(one.name for one in adopted)}))
    if linking := {*missing, *links.drift().missing, *(skill.name for skill in adopted)}:
        verb = "copy" if copy or links.served.copying else "link"
        result.changes.append(f"{verb} {count(len(linking), 'skill')} into {links.folder}")
    elif is_new:
        result.changes.append(f"serve it the skills in {links.folder}")
    result.changes.extend(_part_changes(links))
    result.changes.extend(_other_changes(drifts, links.folder))
    if lacks_remember_skill(links, home):
        result.changes.append(f"put the skill {remember_skill.NAME} in {links.folder}")
    if not dry_run:
        Live(context.home.root).announce_from(context.agent, tip)
        with changing(context.home) as record:
            move_here(record, context.home)
            connection = _planned(record, name, context.agent, folder, connection.since)
            links = _attach(record, connection, subset)
            if copy:
                links.served.copying = True
                links.unlink()
            context.store.changes[name] = f"{connection.label} was connected in part"
            for skill in adopted:
                result.notes.extend(Note("adopted", text) for text in take_over(links, skill))
            mend(record, [connection])
        follow(context.home, context.agent, context.store.wait, tell=context.remark)
        context.store.changes[name] = f"{connection.label} was connected"
        if past:
            with open_ledger(context.home, context.agent) as ledger:
                ledger.reread_filtered_logs()
    result.notes.extend(_advice(record, connection, adopt))
    result.adoptable.extend(map(str, links.adoptable()))
    return result


def disconnect(
    context: Context,
    name: str | os.PathLike[str],
    project: str | os.PathLike[str] | None = None,
    *,
    keep: bool = False,
    dry_run: bool = False,
) -> Wiring:
    """Remove what `connect` added. Adopted skills, or with `keep` all, stay as real folders."""
    host, folder, record = _host(name), _project(project), read_record(context.home)
    if (connection := record.find(host, folder)) is None:
        others = [one for one in record.connections if one.host == host]
        notes = [Note("connected", one.label, command_for(one, "disconnect")) for one in others]
        return Wiring(host, context.agent, folder or None, notes=notes)
    gather(context.home, connection.agent, context.store.wait)
    with nullcontext(read_record(context.home)) if dry_run else changing(context.home) as record:
        if not dry_run:
            move_here(record, context.home)
        connection = record.find(host, folder) or connection
        kept = _kept(context.for_agent(connection.agent), Links(record, connection), keep)
        changes = _detach(record, connection, kept, dry_run)
    if not dry_run:  # the skills that it kept to itself return to the other folders
        follow(context.home, connection.agent, context.store.wait)
    return Wiring(host, connection.agent, folder or None, changes)


def remove_agent(context: Context, name: str) -> str:
    """Remove an agent, unless a host loads its skills. Returns the branch that keeps its history."""
    agent = known_agent(context, name)
    for connection in read_record(context.home).of(agent):
        raise SkillforgeError(
            f"The agent {agent} is connected to {connection.label}.",
            f"Run `{command_for(connection, 'disconnect')}` first.",
        )
    return retire_agent(context.store, agent)


def installed_hosts(context: Context) -> list[str]:
    """List the hosts that are installed here. A folder that we made for another host does not count."""
    record = read_record(context.home)
    connected = (one.host for one in record.of(context.agent) if not os.path.isabs(one.host))
    return list(dict.fromkeys([*installed({*map(os.path.realpath, record.made)}), *connected]))


def _host(host: str | os.PathLike[str]) -> str:
    """Return what a connection calls a host: its name, or else the whole path of its folder."""
    if isinstance(host, str) and os.sep not in host:
        return host_named(host).name
    return os.path.realpath(os.path.expanduser(host))


def _project(folder: str | os.PathLike[str] | None) -> str:
    return "" if folder is None else os.path.realpath(os.path.expanduser(folder))


def _part_changes(links: Links) -> Iterator[str]:
    for parts in links.parts():
        if names := [name for name, content in parts.changes(links.wanted()).items() if content]:
            yield f"put {', '.join(sorted(names))} in {parts.folder}"


def _other_changes(drifts: dict[Path, Drift], folder: Path) -> Iterator[str]:
    """Say what a new choice takes away, and what it gives back to the other folders."""
    for place, drift in drifts.items():
        if drift.missing and place != folder:
            yield f"add {', '.join(drift.missing)} to {place}"
        if drift.surplus:
            yield f"take {', '.join(drift.surplus)} out of {place}"


def _checked(
    context: Context, asked: Subset, all_skills: bool, project: str, adopting: list[Path]
) -> Subset | None:
    """Refuse a name that the library lacks, unless it is about to be adopted. None if none is given."""
    has_names = bool(asked.skills or asked.bundles)
    if has_names and all_skills:
        raise SkillforgeError("--all cannot go with --skill or --bundle.")
    if asked.exclusive and not (has_names and project):
        raise SkillforgeError("--exclusive needs --project, and --skill or --bundle.")
    if not has_names:
        return None
    revision, coming = context.revision(), {place.name for place in adopting}
    skills = {name if name in coming else revision.existing(name) for name in asked.skills}
    for name in asked.bundles:
        revision.merged.bundle(name)
    return Subset(sorted(skills), sorted(set(asked.bundles)), asked.exclusive)


def _advice(record: Record, connection: Connection, adopting: bool) -> list[Note]:
    problems, notes = [*host_has_moved(connection), *shadows(record, connection)], []
    if not adopting:
        problems += [one for one in link_problems(record, connection) if not one.is_mendable]
        links = Links(record, connection)
        others = uncommitted(connection, [place.name for place in links.adoptable()])
        if others and not links.drift().foreign:
            text = f"{connection.label} has {count(len(others), 'skill')} outside the library."
            notes.append(Note("adopt", text, f"{command_for(connection, 'connect')} --adopt"))
    # A connection for every folder may undo the choice that a project made earlier.
    for one in [connection] if connection.project else record.of(connection.agent):
        notes += overlaps(record, one) if one.host == connection.host else []
    host = host_named(connection.host)
    if hooks := host.hooks:
        notes += [Note("trust", *hooks.trust)] if hooks.trust else []
        notes += [Note(connection.host, *advice) for advice in hooks.advice(connection.hooks)]
    elif not host.transcripts:
        text = f"{host.title} gets only skills: no memory or stall guard, and its conversations are not read."
        notes.append(Note("skills only", text))
    else:
        text = f"{connection.host} has no hooks, so nothing starts a run or gives it memory."
        notes.append(Note("no hooks", text, "skillforge schedule install; skillforge context prints memory"))
    return [problem.as_note() for problem in problems] + notes


def _kept(context: Context, links: Links, keep_all: bool) -> list[str]:
    """Return the skills that stay in the host's folder when its links go."""
    adopted = set(links.served.adopted)
    if adopted:  # upstream may have renamed one since
        revision = Revision.of(context.store.at(context.store.ready(context.agent).branch))
        adopted |= {name for name in revision.names() if adopted.intersection(revision.aliases(name))}
    names = adopted.union(links.ours() if keep_all else ())
    return sorted(name for name in names if links.live(name).is_dir())


def _planned(record: Record, name: str, agent: str, project: str, since: float) -> Connection:
    """Return the connection that there is, or else the one to make."""
    host = host_named(name)
    transcripts = list(map(str, locate(host, host.transcripts)))
    hooks = str(locate(host, [host.hooks.settings])[0]) if host.hooks else ""
    if known := record.find(name, project):
        if known.agent != agent:
            raise SkillforgeError(
                f"{known.label} is connected to the agent {known.agent}.",
                f"Run `{command_for(known, 'disconnect')}` first, or name a folder with --project.",
            )
        is_moved = any(host_has_moved(known))  # else this process may only lack the variables
        transcripts = list(dict.fromkeys(known.transcripts + transcripts * is_moved)) or transcripts
        hooks = known.hooks or hooks
        return replace(known, since=min(known.since, since), hooks=hooks, transcripts=transcripts)
    taken = {one.skills: one.agent for one in record.connections if one.agent != agent}
    folders = locate(host, host.project_skills if project else host.skills, project)
    places = [os.path.realpath(folder) for folder in folders]
    folder = next((place for place in places if place not in taken), None)
    if folder is None:
        raise SkillforgeError(f"{places[0]} holds the links of the agent {taken[places[0]]}.")
    if project and folder == name and not is_within(folder, project):
        raise SkillforgeError(f"{folder} is not in the project {project}.")
    if is_within(folder, os.path.realpath(record.home)):
        raise SkillforgeError(
            f"The skills folder for {name} leads into the library ({folder}).",
            "Use a real folder outside it. skillforge links each skill, so that it can hide a disabled one.",
        )
    for path in (Path(folder), *([Path(hooks).resolve().parent] if hooks else [])):
        nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise SkillforgeError(f"{nearest} is not a folder that you can write to.")
    return Connection(name, agent, project, folder, hooks, transcripts, since)


def hooked(record: Record, connection: Connection, home: str) -> HookSettings | Plugin:
    """Return the host's settings as they would be with our hooks in them, not yet saved."""
    settings = hook_file(connection, record)
    settings.install(connection.host, hook_command(connection.host, home))
    return settings


def lacks_remember_skill(links: Links, home: str) -> bool:
    """Whether the folder is due the shipped skill. Any skill of the user's with that name comes first."""
    is_taken = remember_skill.NAME in links.wanted()
    return not is_taken and remember_skill.is_due(links.folder, _remember_text(home))


def _remember_text(home: str) -> bytes:
    is_usual = Path(home) == Path.home() / ".skillforge"
    variable = [] if is_usual else ["env", f"SKILLFORGE_HOME={home}"]
    return remember_skill.skill_text(shlex.join([*variable, find_program("skillforge")]))


def move_here(record: Record, home: Home) -> None:
    """After the library's home has moved, alone or with the user's, point links and hooks at it again."""
    if record.is_at(home):
        return
    if not os.path.isdir(record.user):
        _follow_user(record)
    for connection in record.connections:
        Links(record, connection).unlink()
    record.home = str(home.root)
    mend(record, record.connections)


def _attach(record: Record, connection: Connection, subset: Subset | None) -> Links:
    """Record a connection. `mend` then makes it real."""
    known = record.find(connection.host, connection.project)
    record.connections = [*(one for one in record.connections if one is not known), connection]
    record.subsets.pop(connection.skills, None)
    record.subsets |= {connection.skills: subset} if subset else {}
    return Links(record, connection)


def mend(record: Record, connections: list[Connection]) -> None:
    """Bring these connections' links, hooks and shipped skill up to date."""
    for connection in connections:
        if not connection.project or os.path.isdir(connection.project):
            links = Links(record, connection)
            if lacks_remember_skill(links, record.home):
                record.will_make(links.folder)
                remember_skill.install(links.folder, _remember_text(record.home))
            links.update()
        if connection.hooks:
            hooked(record, connection, record.home).save()


def _detach(record: Record, connection: Connection, kept: list[str], dry_run: bool) -> list[str]:
    """Remove what no other connection needs, and say what that is."""
    others = [one for one in record.connections if one != connection]
    links, settings = Links(record, connection), None
    changes = [f"stop reading {path}" for path in connection.transcripts]
    if connection.hooks and all(one.hooks != connection.hooks for one in others):
        settings = hook_file(connection, record)
        settings.uninstall()
        changes += [f"remove skillforge's hooks from {connection.hooks}"] * settings.is_changed
    sharing = [one.host for one in others if one.skills == connection.skills]
    if sharing:
        changes.append(f"keep the links in {links.folder} for {', '.join(sharing)}")
    else:
        changes.append(f"remove {count(len(links.ours()), 'link')} from {links.folder}")
        changes += [
            f"take {', '.join(one.ours())} out of {one.folder}" for one in links.parts() if one.ours()
        ]
        changes += [f"leave {links.folder / name} as a real folder" for name in kept]
        if remember_skill.is_shipped(links.folder / remember_skill.NAME):
            changes.append(f"remove the skill {remember_skill.NAME} from {links.folder}")
    if not dry_run:
        if settings:
            settings.save()
        if not sharing:
            remember_skill.uninstall(links.folder)
            links.take_down(kept if links.folder.is_dir() else ())
            changes += [f"move a copy that holds more than the library to {path}" for path in links.backups]
            del record.served[connection.skills]
            record.subsets.pop(connection.skills, None)
        record.connections = others
        record.remove_unused()
    return changes


def _follow_user(record: Record) -> None:
    """Rewrite the record's paths after the user's home folder has moved."""
    old, record.user = record.user, str(Path.home())

    def moved(path: str) -> str:
        return record.user + path.removeprefix(old) if is_within(path, old) else path

    for one in record.connections:
        one.host, one.project = moved(one.host), moved(one.project)
        one.skills, one.hooks = moved(one.skills), moved(one.hooks)
        one.transcripts = list(map(moved, one.transcripts))
    record.served = {moved(path): served for path, served in record.served.items()}
    record.subsets = {moved(path): subset for path, subset in record.subsets.items()}
    record.commands = {moved(path): command for path, command in record.commands.items()}
    record.keys = {moved(path): keys for path, keys in record.keys.items()}
    record.made = list(map(moved, record.made))
