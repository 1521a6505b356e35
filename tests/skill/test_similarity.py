import random
import unicodedata

import pytest

from skillforge.skill.similarity import duplicate_pairs, nearest_skill


def skill(description, *steps):
    numbered = "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))
    return f"---\nname: any\ndescription: {description}\n---\n\n## Steps\n\n{numbered}"


STEPS = (
    "List the images in the source folder.",
    "Create an output folder next to it.",
    "Resize each image to 1200 pixels wide with mogrify.",
    "Strip the EXIF metadata.",
    "Check that the file count matches.",
)
LIBRARY = {
    "resize-images": skill("Resize images for the web.", *STEPS),
    "caption-images": skill(
        "Write alt text for images. Use when a page lacks it.",
        "List the images in the page.",
        "Describe each image in one sentence.",
        "Check that no caption repeats the heading.",
    ),
    "release-notes": skill("Write release notes.", "List the merged changes.", "Check the version number."),
    "周报": skill(
        "整理每周的工作报告", "收集本周提交的记录", "按项目分组汇总", "写出下周的计划", "发送给团队负责人"
    ),
    "报销": skill("处理员工的报销申请", "核对发票金额", "检查审批人的签字", "录入财务系统", "发送给出纳"),
    "ยอดขาย": skill("สรุปยอดขายประจำสัปดาห์", "ดึงข้อมูลยอดขายจากระบบ", "รวมยอดตามสาขา", "ส่งรายงานให้ผู้จัดการ"),
    "วันลา": skill("อนุมัติวันลาของพนักงาน", "ตรวจสอบวันลาคงเหลือ", "บันทึกลงปฏิทินของทีม", "แจ้งผลให้ผู้จัดการ"),
}
COPIES = [
    ("resize-images", skill("Shrink a whole batch of photos. Use when uploads are too heavy.", *STEPS)),
    (
        "resize-images",
        skill(
            "Batch image resizing. Use when pictures are too large.",
            "Find all pictures in the source directory.",
            "Make an output directory beside it.",
            "Use mogrify for resizing every picture to a width of 1200 pixels.",
            "Remove EXIF metadata.",
            "Verify the file counts match.",
        ),
    ),
    (
        "周报",
        skill(
            "编写每周工作报告", "先收集本周的提交记录", "按照项目分组汇总", "列出下周计划", "发给团队负责人"
        ),
    ),
    ("ยอดขาย", skill("รายงานยอดขายรายสัปดาห์", "ดึงยอดขายจากระบบ", "รวมยอดแยกตามสาขา", "ส่งรายงานถึงผู้จัดการ")),
]


@pytest.mark.parametrize(("original", "copy"), COPIES, ids=["same steps", "reworded", "Chinese", "Thai"])
def test_the_same_steps_under_another_name_are_a_duplicate(original, copy):
    nearest = nearest_skill(copy, LIBRARY)
    assert (nearest.name, nearest.duplicate) == (original, True)
    assert [set(pair[:2]) for pair in duplicate_pairs(LIBRARY | {"new": copy})] == [{original, "new"}]


def test_a_related_skill_is_nearest_but_no_duplicate():
    text = skill("Find unused images.", "List the images in the repository.", "Search the code for each.")
    nearest = nearest_skill(text, LIBRARY)
    assert nearest.name.endswith("-images") and not nearest.duplicate


def test_nothing_is_like_an_empty_text_or_a_shared_placeholder():
    assert nearest_skill("", LIBRARY) is None
    assert nearest_skill(LIBRARY["周报"], {}) is None
    drafts = {"a": skill("Book meeting rooms.", "TODO"), "b": skill("Rotate signing keys.", "TODO"), "c": ""}
    assert duplicate_pairs(drafts) == []


def test_how_a_file_was_saved_makes_no_difference():
    text = skill("Đối chiếu báo cáo", *STEPS)
    saved = "\ufeff" + unicodedata.normalize("NFD", text).replace("\n", "\r\n").rstrip()
    assert nearest_skill(saved, {"a": text}).score == pytest.approx(1)


def test_one_template_filled_with_two_subjects_is_no_duplicate():
    def for_cloud(cloud):
        shared = [f"Measure resource{n} against limit{n}, then record finding{n}." for n in range(30)]
        return skill(f"Cut {cloud} costs.", *shared, *[f"Open the {cloud} console."] * 6)

    skills = {"aws": for_cloud("AWS"), "azure": for_cloud("Azure"), "copy": for_cloud("AWS") + "Be brief.\n"}
    assert [pair[:2] for pair in duplicate_pairs(skills)] == [("aws", "copy")]


def test_every_pair_of_a_large_group_is_found_in_a_large_library():
    chance = random.Random(0)
    words = [f"word{number}" for number in range(2000)]
    skills = {f"other-{n}": skill("Other.", " ".join(chance.sample(words, 60))) for n in range(300)}
    skills |= {f"copy-{n}": skill(f"Copy {n}.", *STEPS) for n in range(20)}
    pairs = duplicate_pairs(skills)
    assert len(pairs) == 20 * 19 // 2
    assert all(pair.first.startswith("copy") and pair.second.startswith("copy") for pair in pairs)


@pytest.mark.parametrize(
    ("one", "other", "duplicate"),
    [
        ("Create a gallery of images.", "Update a gallery of images.", False),
        ("Protect a gallery of images.", "Remove the protection from a gallery of images.", False),
        ("Create or update a gallery of images.", "Updates or creates a gallery of images.", True),
        ("Create a gallery of images.", "Generate a gallery of images.", True),
    ],
)
def test_making_changing_and_undoing_are_different_jobs(one, other, duplicate):
    assert bool(duplicate_pairs({"one": skill(one, *STEPS), "other": skill(other, *STEPS)})) == duplicate
