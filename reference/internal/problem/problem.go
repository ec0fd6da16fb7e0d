// Package problem writes errors as RFC 9457 problem documents.
package problem

import (
	"encoding/json"
	"net/http"
	"strings"
)

const typePrefix = "https://github.com/deadzone/deadzone/problems/"

// Problem is an error that the client is meant to see.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Conflict carries both sides of a contradiction.
	Conflict any `json:"conflict,omitempty"`
}

// New makes a problem whose type ends in /kind.
func New(status int, kind, detail string) *Problem {
	title := strings.ToUpper(kind[:1]) + strings.ReplaceAll(kind[1:], "-", " ")
	return &Problem{Type: typePrefix + kind, Title: title, Status: status, Detail: detail}
}

// Unauthorized is the reply to a request that names no known user.
func Unauthorized() *Problem {
	return New(http.StatusUnauthorized, "unauthorized", "The token is missing, unknown or expired.")
}

// Unavailable is the reply to a passing failure, whose cause belongs in the log.
func Unavailable() *Problem {
	return New(http.StatusServiceUnavailable, "unavailable", "The request could not be completed. Send it again unchanged.")
}

func (p *Problem) Error() string { return p.Detail }

// Send writes the problem as the reply.
func (p *Problem) Send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/problem+json")
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // fails only if the client has gone
}
