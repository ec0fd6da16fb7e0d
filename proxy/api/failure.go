package api

import (
	"errors"
	"net/http"

	"github.com/deadzone/deadzone/proxy"
)

// A failure is an error reply. Clients match on Toxiproxy's messages, so
// whatever more there is to say goes in Detail.
type failure struct {
	Message string `json:"error"`
	Status  int    `json:"status"`
	Detail  string `json:"detail,omitempty"`
	cause   error
}

func (f *failure) Error() string { return f.Message }
func (f *failure) Unwrap() error { return f.cause }

var (
	errProxyNotFound = &failure{Status: http.StatusNotFound, Message: "proxy not found"}
	errProxyExists   = &failure{Status: http.StatusConflict, Message: "proxy already exists"}
	errToken         = &failure{Status: http.StatusUnauthorized, Message: "missing or invalid auth token"}
	errBrowser       = &failure{Status: http.StatusForbidden, Message: "User agent not allowed"}
)

func badBody(err error) *failure {
	return &failure{Status: http.StatusBadRequest, Message: "bad request body: " + err.Error(), cause: err}
}

func toxicFailure(err error) *failure {
	f := &failure{Status: http.StatusBadRequest, Detail: err.Error(), cause: err}
	switch {
	case errors.Is(err, proxy.ErrToxicType):
		f.Message = "invalid toxic type"
	case errors.Is(err, proxy.ErrStream):
		f.Message = "stream was invalid, can be either upstream or downstream"
	case errors.Is(err, proxy.ErrToxicExists):
		f.Status, f.Message = http.StatusConflict, "toxic already exists"
	case errors.Is(err, proxy.ErrToxicNotFound):
		f.Status, f.Message = http.StatusNotFound, "toxic not found"
	default:
		return badBody(err)
	}
	return f
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	return &failure{Status: http.StatusInternalServerError, Message: err.Error()}
}
