package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// DefaultNotifyTimeout is the default of Config.NotifyTimeout.
const DefaultNotifyTimeout = 5 * time.Second

// provider is the outside service that is told of each write.
type provider struct {
	url     string
	timeout time.Duration
	client  *http.Client
}

// message is what the provider is told. The receipt is the user's, and is left out.
type message struct {
	ID      string          `json:"id"`
	User    string          `json:"user"`
	Entity  string          `json:"entity"`
	Version int64           `json:"version"`
	Type    string          `json:"type"`
	Payload json.RawMessage `json:"payload"`
	SavedAt time.Time       `json:"savedAt"`
}

// newProvider returns nil if notifications are disabled.
func newProvider(config Config) (*provider, error) {
	if config.NotifyTimeout < 0 || config.NotifyResends < 0 {
		return nil, errors.New("the notification timeout and number of resends cannot be negative")
	}
	if config.NotifyURL == "" {
		return nil, nil
	}
	// The URL may hold a secret, so no error or log repeats it.
	if u, err := url.Parse(config.NotifyURL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the notification URL must be a whole http:// or https:// address")
	}
	client := &http.Client{
		Transport:     config.NotifyTransport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if client.Transport == nil {
		client.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	}
	return &provider{url: config.NotifyURL, timeout: cmp.Or(config.NotifyTimeout, DefaultNotifyTimeout), client: client}, nil
}

// post sends the message exactly once, and says what can be known of the outcome.
func (p *provider) post(m message) (outcome NotificationState, detail string) {
	body, err := json.Marshal(m)
	if err != nil {
		return Failed, err.Error()
	}
	ctx, cancel := context.WithTimeout(context.Background(), p.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return Failed, "the notification URL is not valid"
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", `"`+m.ID+`"`)
	request.GetBody = nil // or net/http, seeing the key, would resend by itself

	response, err := p.client.Do(request)
	if err != nil {
		cause := errors.Unwrap(err) // without the URL
		if network, ok := errors.AsType[*net.OpError](cause); ok && network.Op == "dial" {
			return Failed, "never sent: " + cause.Error()
		}
		return Unknown, fmt.Sprint("no answer: ", cause)
	}
	response.Body.Close()
	detail = fmt.Sprint("the provider answered ", response.StatusCode)
	switch response.StatusCode / 100 {
	case 2:
		return Delivered, detail
	case 4:
		return Failed, detail
	default:
		return Unknown, detail
	}
}
