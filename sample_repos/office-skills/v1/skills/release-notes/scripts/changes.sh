#!/bin/sh
# Prints the subject of each commit since the last tag.
git log --format=%s "$(git describe --tags --abbrev=0)..HEAD"
