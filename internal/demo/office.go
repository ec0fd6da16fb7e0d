package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

type fields map[string]any

var route = []fields{
	{"name": "Northside Bakery", "place": "Dock 3", "window": "9:00–9:30", "crates": 12},
	{"name": "Canal Street Market", "place": "Rear gate", "window": "10:00–10:45", "crates": 8},
	{"name": "Hillcrest Orchard", "place": "Cold store", "window": "11:30–12:00", "crates": 20},
	{"name": "Riverside Dairy", "place": "Bay 1", "window": "13:15–13:45", "crates": 6},
}

var notes = []string{"Fragile: eggs on top", "Ring the side bell", "Bring back the empty trays"}

// office is the other writer. It edits the first shipment, over a good network.
type office struct {
	server          http.Handler
	recounts, notes atomic.Int64
}

func (o *office) planRoute(ctx context.Context) error {
	for i, shipment := range route {
		if err := o.write(ctx, i, "shipment.created", shipment); err != nil {
			return err
		}
	}
	return nil
}

// recount changes the field that the driver changes, and so can contradict her.
func (o *office) recount(ctx context.Context) (string, error) {
	crates := 9 - (o.recounts.Add(1)-1)%5
	return fmt.Sprintf("Counts %d crates at %s", crates, route[0]["name"]),
		o.write(ctx, 0, "shipment.recounted", fields{"crates": crates})
}

// addNote changes a field that the driver never does, and so always merges.
func (o *office) addNote(ctx context.Context) (string, error) {
	note := notes[int(o.notes.Add(1)-1)%len(notes)]
	return fmt.Sprintf("Notes “%s” on %s", note, route[0]["name"]),
		o.write(ctx, 0, "shipment.noted", fields{"note": note})
}

func (o *office) write(ctx context.Context, shipment int, kind string, payload fields) error {
	body, err := json.Marshal(fields{"entity": fmt.Sprint("shipment-", shipment+1), "type": kind, "payload": payload})
	if err != nil {
		return err
	}
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/mutations", bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+dispatcher)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", rand.Text())
	reply := httptest.NewRecorder()
	o.server.ServeHTTP(reply, request)
	if reply.Code != http.StatusCreated {
		return fmt.Errorf("the office's %s got %d: %s", kind, reply.Code, reply.Body)
	}
	return nil
}
