// Package limits has only tests. They hold the deadzone command to
// docs/limits.md, with its memory capped.
package limits
