// Package release has only tests, of what a user gets outside a checkout: the
// installed command, the archives, the public packages, the action and the docs.
package release
