- id: whodenied-check
  name: whodenied check
  description: Finds the flaws in a project's Claude Code settings, and runs their tests
  entry: whodenied check
  language: rust
  files: '(^|/)\.claude/(settings\.json|permission-tests\.ya?ml|hooks/.+)$'
  # `check` would take these for settings.
  exclude: '(^|/)\.claude/hooks/.+\.json$'
  require_serial: true
