package browser

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// site is where the page comes from: a server of the user's, or a folder that
// deadzone serves. Its origin, and so its storage, is the same at every launch.
type site struct {
	url    url.URL
	folder string // empty for the user's server
	server http.Server
}

func findSite(page, dir string) (*site, error) {
	if strings.Contains(page, "://") {
		address, err := url.Parse(page)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
			return nil, errors.New("the page must be a folder, an HTML file, or an http or https URL")
		}
		address.Path = cmp.Or(address.Path, "/") // as the browser words it
		return &site{url: *address}, nil
	}
	path := within(dir, page)
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("the page cannot be read: %w", err)
	}
	if !info.IsDir() {
		return &site{url: url.URL{Scheme: "http", Path: "/" + info.Name()}, folder: filepath.Dir(path)}, nil
	}
	if _, err := os.Stat(filepath.Join(path, "index.html")); err != nil {
		return nil, fmt.Errorf("the page's folder %s has no index.html; build it first, or name the HTML file", path)
	}
	return &site{url: url.URL{Scheme: "http", Path: "/"}, folder: path}, nil
}

// host is empty for a folder that is not yet served.
func (s *site) host() string { return s.url.Hostname() }

func (s *site) serve() error {
	if s.folder == "" {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.url.Host = listener.Addr().String()
	files := http.FileServer(http.Dir(s.folder))
	s.server.ReadHeaderTimeout = time.Minute
	s.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The folder may be a whole checkout, which another site must not read by rebinding its name to loopback.
		if r.Host != s.url.Host {
			http.Error(w, "this folder is served only as "+s.url.Host, http.StatusMisdirectedRequest)
			return
		}
		files.ServeHTTP(w, r)
	})
	go func() { _ = s.server.Serve(listener) }() // it returns when closed
	return nil
}

func (s *site) close() error { return s.server.Close() }
