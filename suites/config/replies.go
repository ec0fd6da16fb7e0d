package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

func (c *Config) checkAuth() error {
	if reply := c.Auth.Reply; reply != "" && (!strings.Contains(reply, "{{token}}") || len(placeholders(reply)) > strings.Count(reply, "{{token}}")) {
		return errors.New("auth.token_reply needs {{token}} where the token goes, and takes no other placeholder")
	}
	if err := checkPath(c.Auth.TokenPath()); err != nil {
		return fmt.Errorf("auth.token_path: %w", err)
	}
	return nil
}

// checkReplies reports a reply that the rest of the dialect reads as something
// else. The same words from a real server would then be misjudged.
func (c *Config) checkReplies() error {
	for _, r := range []struct {
		setting string
		given   *dialect.Wording
		reply   dialect.Wording
		want    dialect.Meaning
	}{
		{"rejected", c.Replies.Rejected, c.Replies.Rejection(), dialect.Rejected},
		{"in_flight", c.Replies.InFlight, c.Replies.StillInFlight(), dialect.Retry},
		{"unauthorized", c.Replies.Unauthorized, c.Replies.Expired(), dialect.Unauthorized},
		{"error", c.Replies.Error, c.Replies.Failure(http.StatusServiceUnavailable), ""},
	} {
		if r.given == nil {
			continue
		}
		if names := placeholders(r.reply.Body); len(names) > 0 {
			return fmt.Errorf("replies.%s is sent as it stands, so it cannot hold {{%s}}", r.setting, names[0])
		}
		if got := c.Mean(r.reply.Status, []byte(r.reply.Body)); r.want != "" && got != r.want {
			return misread("replies."+r.setting, r.reply.Status, got)
		}
	}
	if c.Replies.Error != nil && c.Replies.Error.Status != 0 {
		return errors.New("replies.error takes no status: each scenario chooses its own")
	}
	if s := c.Server.StandIn; s != nil {
		status := cmp.Or(s.Status, http.StatusOK)
		if got := c.Mean(status, []byte(s.Body)); got != dialect.Saved {
			return misread("server.stand_in", status, got)
		}
	}
	return nil
}

func misread(setting string, status int, got dialect.Meaning) error {
	return fmt.Errorf("%s is a %d that would be read as %q: say what the status means under statuses or, if only the body tells, what its code means under errors",
		setting, status, got)
}
