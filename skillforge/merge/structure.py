"""The structural merge of a Markdown body: block by block, where git went line by line."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from skillforge.merge.blocks import Block, join, parse
from skillforge.merge.conflicts import Choice, Comparison
from skillforge.merge.contents import ContentMerger
from skillforge.merge.matching import Version
from skillforge.merge.placement import Placer
from skillforge.merge.prose import appended
from skillforge.merge.rendering import Entry, lay_out
from skillforge.merge.results import Conflict, Draft, Note, Prefer, Remark
from skillforge.merge.sequences import is_one_sided, three_way
from skillforge.skill.layout import LESSONS


def merge_body(base: str, ours: str, theirs: str, reverting: bool = False) -> Draft | None:
    """Merge by blocks. None if the sides rearranged the text in ways that only git's conflicts can show."""
    if is_one_sided(base, ours, theirs):
        return Draft([three_way(base, ours, theirs)])
    old = parse(base)
    return _Merge(Version(old, parse(ours)), Version(old, parse(theirs)), reverting).run()


def choose_body(base: str, ours: str, theirs: str, reverting: bool, prefer: Prefer) -> Draft:
    """The same merge with every conflict settled."""
    old = parse(base)
    mine, other = Version(old, parse(ours)), Version(old, parse(theirs))
    merge = _Merge(mine, other, reverting)
    if merge.disputed_moves():
        merge = _Merge(mine, other, reverting, target=prefer.pick(mine, other))
    return merge.choose(prefer)


class _Merge:
    """One merge. The side that rearranged more is the target, as `Comparison` means it."""

    def __init__(
        self, ours: Version, theirs: Version, reverting: bool, target: Version | None = None
    ) -> None:
        self.ours, self.theirs, self.base = ours, theirs, ours.base
        self.target = target or (ours if ours.rearrangement > theirs.rearrangement else theirs)
        self.source = theirs if self.target is ours else ours
        self.comparison = Comparison(self.target, self.source)
        self.link = self.comparison.link
        self.choice = Choice(self.comparison)  # empty until a side is chosen
        self.prefer: Prefer | None = None
        self.unplaced: list[Block] = []
        self.review: list[Remark] = []
        self.contents = ContentMerger(self.review)
        self.disputed = set(self.comparison.disputed())
        self.spared = {
            *self._spared_headings(ours, theirs, reverting),
            *self._spared_headings(theirs, ours, False),
        }
        self.rewritten = {
            old for removed, added in self.target.stretches() if added or len(removed) > 1 for old in removed
        }
        self.carried = {block for block in self.source.moved if self._is_carried(block)}

    def run(self) -> Draft | None:
        self.disputed.update(self.comparison.stranded(self.spared, self.carried))
        inserts = self._place_source()
        self.disputed.update(self.unplaced)
        stretch = self.comparison.stretch
        if any(block not in stretch for block in self.disputed):
            return None
        disputes: dict[Block, list[Block]] = {stretch[block]: [] for block in self.disputed}
        for block, start in stretch.items():
            if start in disputes:
                disputes[start].append(block)
        if not all(self._is_self_contained(blocks) for blocks in disputes.values()):
            return None
        return self._draft(list(self._entries(inserts, disputes)))

    def disputed_moves(self) -> set[Block]:
        """The source's moves of blocks that the target moved elsewhere, or added under."""
        parents = {block.parent for block in self.comparison.additions(self.target)}
        left_behind = {block for block in self.carried if self.link[block] in parents}
        return left_behind | (self.disputed & self.link.keys())

    def choose(self, prefer: Prefer) -> Draft:
        """Like `run`, with a choice for each disputed block in the place of a conflict."""
        for block in self.disputed_moves():
            self.carried.difference_update(self.source.blocks[block.index : block.end])
        self.disputed.update(self.comparison.stranded(self.spared, self.carried))
        notes = len(self.review)
        self._place_source()  # only to learn what is disputed
        del self.review[notes:]
        self.prefer = prefer
        for side, opponent in ((self.ours, Prefer.THEIRS), (self.theirs, Prefer.OURS)):
            if prefer is opponent:
                self.choice.overrule(side, self.disputed)
            else:
                self.choice.uphold(side, self.disputed.union(self.unplaced))
        self.spared |= self.choice.kept
        self.unplaced = []
        inserts = self._place_source()
        self.carried.difference_update(self.unplaced)
        return self._draft(list(self._entries(inserts, {})))

    def _draft(self, entries: list[Entry]) -> Draft:
        documents = [self.target.document, self.source.document]
        pieces = lay_out(entries, documents, self.review)
        tails = (
            side.document.tail if side.blocks[1:] else self.base.tail for side in (self.ours, self.theirs)
        )
        tail = three_way(self.base.tail, *tails)
        return Draft([*pieces, tail], self.review)

    def _spared_headings(self, adder: Version, remover: Version, reverting: bool) -> Iterator[Block]:
        """The headings that an undo removes, but that must stay since later additions stand under them."""
        is_undo = reverting or _takes_back_last_lesson(remover)
        for block in self.comparison.additions(adder):
            heading = block.parent.section if block.parent else None
            while heading in adder.was and heading and adder.was[heading] not in remover.now:
                if not is_undo and heading.key[1] != LESSONS:
                    break
                self.review.append(Note.KEPT_HEADING(title=heading.title))
                yield heading
                heading = heading.parent

    def _is_carried(self, block: Block) -> bool:
        """Whether the source's move of a block is followed. Within one list, the target's move wins."""
        there = self.link.get(block)
        if there in self.target.moved and block.parent and self.link.get(block.parent) is not there.parent:
            self.disputed.add(block)
        return there is not None and there not in self.target.moved

    def _source_runs(self) -> Iterator[list[Block]]:
        """What the source brings, in runs that stay together: siblings with all that is under them."""
        run: list[Block] = []
        inside: set[Block | None] = set()
        for block in self.source.blocks:
            old = self.source.was.get(block)
            if block in self.choice.dropped:
                continue
            if old and block not in self.link and old.key != block.key and block not in self.choice.kept:
                block = self._appended_rule(old, block)
            elif block not in self.carried and block not in self.spared and (old or block in self.link):
                is_hole = block.parent in self.spared or not self.choice.kept.isdisjoint(run[-1:])
                if run and (block in self.link or not is_hole):
                    yield run
                    run = []
                continue
            if run and not (block.parent in inside or _are_peers(run[0], block)):
                yield run
                run = []
            if not run:
                inside = set()
            run.append(block)
            inside.add(block)
        if run:
            yield run

    def _appended_rule(self, old: Block, block: Block) -> Block:
        """The rule that the source added to the end of a paragraph which the target has lost.

        Any other edit is disputed, and the block is returned as it is. So is this one if the target removed
        just that paragraph, which is an edit against a deletion.
        """
        rule = replace(block, body=appended(old.body, block.body).lstrip() + "\n")
        is_swept_away = old in self.rewritten or block.section not in self.link
        if block.kind == "paragraph" and is_swept_away and self.source.document.stands_alone(rule):
            return rule
        self.disputed.add(block)
        return block

    def _place_source(self) -> dict[int, list[Block]]:
        """The source's runs, by their position in the target. Those with none go to `unplaced`."""
        placer = Placer(
            self.source, self.target, {a: b for a, b in self.link.items() if a not in self.carried}
        )
        inserts: dict[int, list[Block]] = defaultdict(list)
        restored: set[Block] = set()
        for run in self._source_runs():
            first = run[0]
            if (position := placer.position(run)) is not None:
                self.review.append(self._describe(first, self.target.blocks[position - 1]))
            elif first in self.choice.kept:
                position = placer.former_position(first)
            elif self.source is self.ours and (refuge := placer.refuge(run)):
                position, headings = refuge
                place = (headings[-1] if headings else self.target.blocks[position - 1]).locate(first.body)
                self.review.append(
                    (Note.SECTION_KEPT if headings else Note.SECTION_GONE)(what=place, title=first.title)
                )
                run = [replace(block, lead="- " if block.kind == "item" else "", depth=0) for block in run]
                run[:0] = [replace(heading) for heading in headings if heading not in restored]
                restored.update(headings)
            else:
                self.unplaced += [self.source.blocks[block.index] for block in run]
                continue
            inserts[position] += run
        return inserts

    def _describe(self, first: Block, after: Block) -> Remark:
        if first.kind == "heading":
            return Note.PLACED(what=f"the section {first.title}")
        before = self.source.blocks[first.index - 1]
        is_at_home = before in self.link and after.section.key == first.section.key
        note = Note.PLACED if is_at_home and after.section not in self.target.moved else Note.REATTACHED
        return note(what=after.locate(first.body))

    def _is_self_contained(self, blocks: list[Block]) -> bool:
        """Whether none of a stretch's blocks also stands outside it, so that one conflict can show it."""
        inside = set(blocks)
        for block in blocks:
            old = self.target.was.get(block) or self.source.was.get(block) or block
            others = (old, self.target.now.get(old), self.source.now.get(old), self.link.get(block))
            if any(other and other not in inside for other in others):
                return False
        return True

    def _entries(
        self, inserts: dict[int, list[Block]], disputes: dict[Block, list[Block]]
    ) -> Iterator[Entry]:
        stretch = self.comparison.stretch
        back = {there: here for here, there in self.link.items()}
        for position in range(len(self.target.blocks) + 1):
            for block in inserts.get(position, ()):
                if stretch.get(self.source.blocks[block.index]) not in disputes:
                    yield from self._merged(self.link.get(block), block)
            if position == len(self.target.blocks):
                break
            block = self.target.blocks[position]
            old = self.target.was.get(block)
            is_removed = (
                block not in back and block not in self.spared if old else block in self.choice.dropped
            )
            if not (is_removed or back.get(block) in self.carried or stretch.get(block) in disputes):
                yield from self._merged(block, back.get(block))
            if old in disputes:
                yield self._dispute(disputes[old])

    def _merged(self, in_target: Block | None, in_source: Block | None) -> list[Entry]:
        old = self.target.was.get(in_target) if in_target else None
        origins = (old, in_target, in_source)
        if not (old and in_target and in_source):
            block = in_target or in_source
            assert block
            return [Entry(block, origins)]
        mine, other = (in_target, in_source) if self.target is self.ours else (in_source, in_target)
        mine, other = (old if block in self.choice.reverted else block for block in (mine, other))
        if merged := self.contents.merge(old, mine, other):
            return [Entry(merged, origins)]
        if not self.prefer:
            return [Entry(in_target, origins, _conflict([old], [mine], [other]))]
        return [Entry(block, origins) for block in self.contents.choose(old, mine, other, self.prefer)]

    def _dispute(self, blocks: list[Block]) -> Entry:
        old, mine, other = (
            [block for block in blocks if side[block.index : block.index + 1] == [block]]
            for side in (self.base.blocks, self.ours.blocks, self.theirs.blocks)
        )
        in_target, in_source = (mine, other) if self.target is self.ours else (other, mine)
        origins = next(iter(old), None), next(iter(in_target), None), next(iter(in_source), None)
        return Entry((mine or other or old)[0], origins, _conflict(old, mine, other))


def _conflict(*sides: list[Block]) -> Conflict:
    base, ours, theirs = (join(blocks).removeprefix(blocks[0].gap if blocks else "") for blocks in sides)
    return Conflict(base, ours, theirs, all(block.kind != "code" for blocks in sides for block in blocks))


def _are_peers(first: Block, block: Block) -> bool:
    return block.parent is first.parent and (block.kind == "heading") == (first.kind == "heading")


def _takes_back_last_lesson(side: Version) -> bool:
    """Whether all that a side did was to drop a final heading and its one bullet, as a revert does."""
    *kept, heading, bullet = [side.base.blocks[0], *side.base.blocks]
    return (heading.kind, bullet.kind) == ("heading", "item") and join(kept) == join(side.blocks)
