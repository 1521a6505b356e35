"""Where one side's additions belong in the other side's document."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from skillforge.merge.blocks import Block, columns
from skillforge.merge.matching import Version
from skillforge.merge.prose import RIVALS
from skillforge.text.words import overlap_of

REACH = 200  # how many blocks away a surviving neighbour is looked for


class Placer:
    """Finds positions for the source's additions. Each is the index of the target's block that follows."""

    def __init__(self, source: Version, target: Version, link: dict[Block, Block]) -> None:
        self.source, self.target = source, target
        self.link = link  # from the source's block to the same block in the target
        self.linked = set(link.values())

    def position(self, run: list[Block]) -> int | None:
        """Where a run of added blocks goes. None if the target has removed what it belongs to."""
        first = run[0]
        if first.kind == "heading":
            return self._for_section(run)
        members = self.source.document.lists.get(first, [first])
        before, after = _around(members, first)
        if any(member in self.source.was or member in self.link for member in before + after):
            position = self._in_list(run, before, after)
            if position is not None or first.kind == "row":
                return position
        lead_in = self.source.document.lead_in(first)
        if lead_in in self.source.was and lead_in not in self.link and not self._stands_alone(run):
            return None
        return self._in_text(run)

    def _stands_alone(self, run: list[Block]) -> bool:
        return all(self.source.document.stands_alone(block) for block in run)

    def refuge(self, run: list[Block]) -> tuple[int, list[Block]] | None:
        """A position for rules that have lost their surroundings, and the removed headings that they keep."""
        heading, lost = run[0].parent, list[Block]()
        while heading and not (heading in self.link and _is_same_title(heading, self.link[heading])):
            lost[:0] = [heading] * (heading.depth > 1)  # a title names the whole file, and has a successor
            heading = heading.parent
        keeps_heading = run[0].parent in lost and all(map(self.source.document.needs_only_heading, run))
        if not (keeps_heading or self._stands_alone(run)):
            return None
        home = self.link[heading or self.source.blocks[0]]
        position = self._for_lost_section(lost[0], home) if lost else self._end_of_text(home)
        return None if position is None else (position, lost)

    def _for_lost_section(self, heading: Block, home: Block) -> int:
        """Between the sections that stood around it, or else last. It never takes in another's text."""
        assert heading.parent
        before, after = (
            [
                there
                for there in self._survivors(block for block in side if block.kind == "heading")
                if there.depth <= heading.depth and home.index < there.index < home.end
            ]
            for side in _around(heading.parent.children, heading)
        )
        return before[0].end if before else after[0].index if after else home.end

    def _end_of_text(self, home: Block) -> int | None:
        """The end of a section's own text, unless a rule would change its meaning there."""
        blocks = self.target.blocks
        if not home.index:
            home = next(
                (block for block in home.children if block.kind == "heading" and block.depth == 1), home
            )
        position = next((block.index for block in home.children if block.kind == "heading"), home.end)
        position -= blocks[position - 1].kind == "rule"
        last = blocks[position - 1]
        return None if last.introduces or self.target.document.is_forbidding(last) else position

    def former_position(self, block: Block) -> int:
        """The position after the nearest earlier block that the target still has, or else the top."""
        earlier = next(each for each in reversed(self.source.blocks[: block.index]) if each in self.link)
        there = self.link[earlier]
        if block.kind == "heading":
            later = (each for each in self.target.blocks[there.index + 1 :] if each.kind == "heading")
            return next((each.index for each in later), len(self.target.blocks))
        return there.index + 1 if earlier.end > block.index or earlier.kind == "heading" else there.end

    def _survivors(self, blocks: Iterable[Block]) -> list[Block]:
        return [self.link[block] for block in blocks if block in self.link]

    def _is_new(self, position: int) -> bool:
        """Whether only the target has the block at this position."""
        found = self.target.blocks[position : position + 1]
        return any(block not in self.target.was and block not in self.linked for block in found)

    def _for_section(self, run: list[Block]) -> int | None:
        heading, blocks = run[0], self.target.blocks
        assert heading.parent
        end = max(block.end for block in run)
        if taken_over := self._survivors(self.source.blocks[run[-1].index + 1 : end][:REACH]):
            text = taken_over[0]  # the heading was put over text that was there
            if heading not in self.source.was:
                return text.index
            # The target may have made that text a step. Parting its list would change its numbers.
            while text.parent and text.parent.kind == "item":
                text = text.parent
            return self.target.document.lists.get(text, [text])[0].index
        if end == len(self.source.blocks) and heading.depth <= 2:
            return len(blocks)
        before, after = (
            self._survivors(block for block in side if block.kind == "heading")
            for side in _around(heading.parent.children, heading)
        )
        parent = self.link.get(heading.parent)
        if not before:
            return after[0].index if after else parent.end if parent else None
        position = before[0].end
        while self._is_new(position) and blocks[position].depth >= heading.depth:
            position = blocks[position].end
        return position

    def _in_list(self, run: list[Block], before: list[Block], after: list[Block]) -> int | None:
        first = run[0]
        assert first.parent
        lists = self.target.document.lists
        earlier, later = (
            [block for block in self._survivors(side) if block.kind == first.kind] for side in (before, after)
        )
        if not earlier + later:
            return self._in_rewritten_list(first, len(before), is_last=not after)
        # Members may have been dealt out to several places: stay under the heading, or else go with most.
        homes = Counter(block.parent for block in earlier + later)
        home = self.link.get(first.parent)
        if 3 * homes[home] < homes.total() and home not in [b.parent for b in earlier[:1] + later[:1]]:
            home, count = homes.most_common(1)[0]
            if 2 * count < sum(block in self.source.was for block in before + after):
                return None
        earlier, later = ([block for block in side if block.parent is home] for side in (earlier, later))
        neighbour = (earlier + later)[0]
        if first.kind == "row" and self._columns_changed(first, lists[neighbour][0]):
            return None
        if not earlier:
            return neighbour.index if before or first.kind == "row" else lists[neighbour][0].index
        if not any(block in self.source.was or block in self.link for block in after):
            return lists[neighbour][-1].end
        if after[0] in self.source.was and after[0] not in self.link and before[0] in self.link:
            return neighbour.end  # what the target has next replaces what came after the run
        for member in _around(lists[neighbour], neighbour)[1]:
            if not self._is_new(member.index):
                break
            neighbour = member
        return neighbour.end

    def _columns_changed(self, row: Block, header: Block) -> bool:
        return columns(header) not in (columns(row), columns(self.source.document.lists[row][0]))

    def _in_rewritten_list(self, first: Block, rank: int, is_last: bool) -> int | None:
        """The position in a new list that replaced every member of the old one, if there is such a list."""
        assert first.parent
        home = self.link.get(first.parent)
        if not home or first.kind == "row":
            return None
        lists = self.target.document.lists
        start = self._in_text([first], skip_new=False) or 0
        for block in home.children[:REACH]:
            is_alike = block.kind == "item" and (block.number is None) == (first.number is None)
            if is_alike and block.index >= start and block not in self.target.was:
                members = lists[block]
                return members[-1].end if is_last or rank >= len(members) else members[rank].index
        return None

    def _in_text(self, run: list[Block], skip_new: bool = True) -> int | None:
        first, blocks = run[0], self.target.blocks
        assert first.parent
        home = self.link.get(first.parent)
        before, after = _around(first.parent.children, first)
        after = [block for block in after if block.index > run[-1].index and block.kind != "heading"]
        follows = self.link.get(before[0]) if before else home
        precedes = self.link.get(after[0]) if after else None
        if precedes and (not follows or run[-1].introduces):
            position = precedes.index
            lead_in = blocks[position - 1]
            return position - 1 if lead_in.introduces and lead_in not in self.linked else position
        earlier = [block for block in self._survivors(before) if not home or block.parent is home]
        if before and follows and not any(block.parent is home for block in self._survivors(after)):
            earlier = [follows]
        if not earlier and not home:
            return next((block.index for block in self._survivors(after)), None)
        position = earlier[0].end if earlier else home.index + 1 if home else 0
        is_tied = bool(before and follows and before[0].introduces)
        is_replaced = bool(follows and after and not precedes and after[0] in self.source.was)
        if not skip_new or is_tied or is_replaced:
            return position
        return self._past_new_text(position, earlier[0].parent if earlier else home)

    def _past_new_text(self, position: int, parent: Block | None) -> int:
        """Step over what the target added here, short of a lead-in to what comes next."""
        blocks, stop = self.target.blocks, position
        while self._is_new(position):
            block = blocks[position]
            if block.kind in ("heading", "rule") or block.parent is not parent:
                break
            position = block.end
            stop = stop if block.introduces else position
        return stop


def _is_same_title(one: Block, other: Block) -> bool:
    return overlap_of(one.words, other.words) >= RIVALS


def _around(siblings: list[Block], block: Block) -> tuple[list[Block], list[Block]]:
    """The siblings before a block and after it, nearest first."""
    place = bisect_left(siblings, block.index, key=lambda sibling: sibling.index)
    return siblings[max(0, place - REACH) : place][::-1], siblings[place + 1 : place + 1 + REACH]
