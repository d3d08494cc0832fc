lock {
  scope = "resources"
}
