#!/bin/sh
# A PreToolUse hook for Bash. It refuses to clean or reset a checkout, and asks before a commit.
read -r call
case $call in
*'git clean'* | *'git reset --hard'*)
  echo 'This discards work; stash it instead' >&2
  exit 2
  ;;
*'git commit'*)
  echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask"}}'
  ;;
esac
