"""A run of tests as JUnit XML, which CI servers read."""

import re
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skillforge.core.text import UNREADABLE, printable
from skillforge.learn.prove.suite import SuiteReport


def junit_xml(report: SuiteReport) -> bytes:
    """Give each skill a suite. A test that was not run, or is malformed, counts as skipped."""
    root = Element("testsuites", name="skillforge")
    for skill, tests in groupby(sorted(report.tests, key=lambda test: test.skill), lambda test: test.skill):
        suite = SubElement(root, "testsuite", name=skill)
        for test in tests:
            case = SubElement(suite, "testcase", classname=skill, name=test.name, file=test.path)
            if test.status == "failed":
                SubElement(case, "failure", message=test.now.reason).text = test.now.answer
            elif test.status == "not run":
                SubElement(case, "skipped", message=f"Not run: {test.now.reason}")
            SubElement(case, "system-out").text = f"{test.against}: {test.baseline.status}"
    if report.malformed:
        suite = SubElement(root, "testsuite", name="malformed")
        for path, fault in report.malformed.items():
            SubElement(
                SubElement(suite, "testcase", classname="malformed", name=path), "skipped", message=fault
            )
    for group in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            group.set(total, str(len(list(group.iter(tag)))))
        group.set("errors", "0")
    indent(root)
    # XML cannot hold control characters or these two, even escaped.
    text = re.sub("[\ufffe\uffff]", UNREADABLE, printable(tostring(root, "unicode")))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()
