package server

import (
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
)

// BearerTokens makes a Config.Authenticate from a map of token to user. A user
// may have several tokens.
func BearerTokens(users map[string]string) func(*http.Request) (string, error) {
	// Looking up digests keeps the time taken from saying anything about a token.
	byDigest := make(map[[sha256.Size]byte]string, len(users))
	for token, user := range users {
		byDigest[sha256.Sum256([]byte(token))] = user
	}
	return func(r *http.Request) (string, error) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		user, known := byDigest[sha256.Sum256([]byte(token))]
		if !known || token == "" || !strings.EqualFold(scheme, "Bearer") {
			return "", errors.New("unknown bearer token")
		}
		return user, nil
	}
}
