package main

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	mathrand "math/rand"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Config is what deadzone's start message gives.
type Config struct {
	Dir, URL, User, Token string
	TokenURL              string `json:"token_url"`
	Online                bool
	Timing                struct {
		RetryMinMS int `json:"retry_min_ms"`
		RetryMaxMS int `json:"retry_max_ms"`
		TimeoutMS  int `json:"timeout_ms"`
	}
}

// Outbox is a durable queue: one file for each write, sent oldest first until the server gives a receipt.
type Outbox struct {
	config Config
	client http.Client

	mu      sync.Mutex
	changed sync.Cond
	online  bool
	writes  []*write
}

type write struct {
	Number     int
	Label, Key string
	Body       []byte
	Rejected   bool
}

// Open reads the queue and begins to drain it.
func Open(config Config) (*Outbox, error) {
	o := &Outbox{config: config, online: config.Online, client: http.Client{
		Timeout:       time.Duration(config.Timing.TimeoutMS) * time.Millisecond, // covers the reply's body too
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	o.changed.L = &o.mu
	entries, err := os.ReadDir(config.Dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		w := new(write)
		text, err := os.ReadFile(filepath.Join(config.Dir, entry.Name()))
		if err := errors.Join(err, json.Unmarshal(text, w)); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		o.writes = append(o.writes, w)
	}
	go o.drain()
	return o, nil
}

// Append fixes the key and the body, so every attempt is the same, even after a restart.
func (o *Outbox) Append(label string, content any) error {
	key := make([]byte, 16)
	_, keyErr := rand.Read(key)
	body, err := json.Marshal(content)
	if err := errors.Join(keyErr, err); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	w := &write{Label: label, Key: hex.EncodeToString(key), Body: body}
	if len(o.writes) > 0 {
		w.Number = o.writes[len(o.writes)-1].Number + 1
	}
	if err := o.save(w); err != nil {
		return err
	}
	o.writes = append(o.writes, w)
	o.changed.Signal()
	return nil
}

// Labels lists the writes that have no receipt.
func (o *Outbox) Labels() (pending, rejected []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, w := range o.writes {
		if w.Rejected {
			rejected = append(rejected, w.Label)
		} else {
			pending = append(pending, w.Label)
		}
	}
	return pending, rejected
}

// SetOnline takes the operating system's signal.
func (o *Outbox) SetOnline(online bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.online = online
	o.changed.Signal()
}

// file names sort in the order of the writes.
func (o *Outbox) file(w *write) string {
	return filepath.Join(o.config.Dir, fmt.Sprintf("%012d.json", w.Number))
}

// save ends with a rename, which is atomic, so a kill leaves the whole write or none of it.
func (o *Outbox) save(w *write) error {
	file, err := os.Create(o.file(w) + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(w), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), o.file(w))
}

func (o *Outbox) drain() {
	timing := o.config.Timing
	for {
		w := o.awaitOldest()
		for backoff := timing.RetryMinMS; ; backoff = min(2*backoff, timing.RetryMaxMS) {
			final, rejected, wait := o.attempt(w)
			if final {
				check(o.finish(w, rejected))
				break
			}
			jittered := min(backoff+mathrand.Intn(backoff+1), timing.RetryMaxMS)
			time.Sleep(max(wait, time.Duration(jittered)*time.Millisecond))
			o.awaitOldest() // the link may be down by now
		}
	}
}

func (o *Outbox) awaitOldest() *write {
	o.mu.Lock()
	defer o.mu.Unlock()
	for {
		if i := slices.IndexFunc(o.writes, func(w *write) bool { return !w.Rejected }); i >= 0 && o.online {
			return o.writes[i]
		}
		o.changed.Wait()
	}
}

func (o *Outbox) finish(w *write, rejected bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if w.Rejected = rejected; rejected {
		return o.save(w)
	}
	o.writes = slices.DeleteFunc(o.writes, func(other *write) bool { return other == w })
	return os.Remove(o.file(w))
}

func (o *Outbox) attempt(w *write) (final, rejected bool, wait time.Duration) {
	r, err := o.post(o.config.URL+"/v1/mutations", w.Body, http.Header{"Authorization": {"Bearer " + o.config.Token}, "Idempotency-Key": {w.Key}})
	if err != nil {
		log.Printf("%s: %v", w.Label, err)
		return false, false, 0
	}
	switch inFlight := r.status == http.StatusConflict && strings.HasSuffix(r.Type, "/in-flight"); {
	case r.status < 300 && r.Receipt != "": // a Wi-Fi sign-in page answers 200 too, so only a receipt counts
		return true, false, 0
	case r.status == http.StatusUnauthorized:
		o.refreshToken()
	case r.status/100 == 4 && !slices.Contains([]int{408, 425, 429}, r.status) && !inFlight:
		return true, true, 0
	}
	return false, false, r.retryAfter
}

// refreshToken may fail: the next 401 calls it again.
func (o *Outbox) refreshToken() {
	body, _ := json.Marshal(map[string]string{"user": o.config.User}) // strings always encode
	if r, err := o.post(o.config.TokenURL, body, http.Header{}); err == nil && r.Token != "" {
		o.config.Token = r.Token
	}
}

type reply struct {
	status               int
	retryAfter           time.Duration
	Receipt, Type, Token string
}

func (o *Outbox) post(url string, body []byte, header http.Header) (reply, error) {
	req, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	req.Header = header
	req.Header.Set("Content-Type", "application/json")
	resp, err := o.client.Do(req)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	r := reply{status: resp.StatusCode, retryAfter: retryAfter(resp.Header.Get("Retry-After"))}
	text, err := io.ReadAll(resp.Body)
	if err == nil && strings.Contains(resp.Header.Get("Content-Type"), "json") {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

func retryAfter(value string) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.Atoi(value) // junk asks for no wait
	return time.Duration(seconds) * time.Second
}
