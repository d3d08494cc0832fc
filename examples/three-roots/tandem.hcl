root "service" {
  input "image" {
    root   = "build"
    output = "image"
  }
}
