package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Handler is a Go client under test, from one start until it is closed.
type Handler interface {
	// Handle answers one request; calls never overlap. An error is a refusal.
	// The context lasts as long as the client, so start may drain under it.
	Handle(ctx context.Context, req Request) (Reply, error)
	// Close stops whatever start began.
	Close() error
}

// Answer calls h and shapes the outcome as the protocol wants it.
func Answer(ctx context.Context, h Handler, req Request) Reply {
	reply, err := h.Handle(ctx, req)
	if err != nil {
		reply = Reply{Error: err.Error()}
	}
	reply.Re = req.Seq
	reply.Pending = append([]string{}, reply.Pending...)
	reply.Attention = append([]string{}, reply.Attention...)
	return reply
}

// Serve speaks the protocol for h until in ends, and then closes h.
func Serve(ctx context.Context, in io.Reader, out io.Writer, h Handler) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		err = errors.Join(err, h.Close())
	}()
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	for {
		var req Request
		if err := requests.Decode(&req); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read request: %w", err)
		}
		if err := replies.Encode(Answer(ctx, h, req)); err != nil {
			return fmt.Errorf("write reply: %w", err)
		}
	}
}
