package config

// Browser is the browser that a page runs in.
type Browser struct {
	Path string `yaml:"path" doc:"The browser's executable. The default is Chromium on PATH."`
}
