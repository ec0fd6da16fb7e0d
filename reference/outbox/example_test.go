package outbox_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/deadzone/deadzone/reference/outbox"
	"github.com/deadzone/deadzone/reference/server"
)

// A driver records a collection with no signal, and it is sent when she has one.
func Example() {
	ctx := context.Background()
	dir, url, stop := startServer()
	defer stop()

	box := must(outbox.Open(ctx, outbox.Config{Dir: dir, URL: url, User: "ana", Token: "ana-token", Offline: true}))
	defer box.Close()

	record := must(box.Append(ctx, outbox.Write{
		Entity:  "shipment-1",
		Type:    "shipment.collected",
		Payload: map[string]int{"crates": 14},
	}))
	fmt.Println(record.State())

	box.SetOnline(true)
	record = must(box.Wait(ctx, record.ID))
	fmt.Println(record.State(), "as version", record.Receipt.Version)
	// Output:
	// pending
	// sent as version 1
}

// The office and the driver count the crates differently, and the driver insists.
func ExampleOutbox_Promote() {
	ctx := context.Background()
	dir, url, stop := startServer()
	defer stop()
	box := must(outbox.Open(ctx, outbox.Config{Dir: dir, URL: url}))
	defer box.Close()

	count := func(user string, crates int) outbox.Record {
		box.SignIn(user, user+"-token")
		queued := must(box.Append(ctx, outbox.Write{
			Entity:        "shipment-1",
			Type:          "shipment.counted",
			Payload:       map[string]int{"crates": crates},
			EntityVersion: new(int64(0)),
		}))
		return must(box.Wait(ctx, queued.ID))
	}
	count("office", 12)
	record := count("ana", 14)
	for _, f := range record.Conflict.Fields {
		fmt.Printf("%s: %s: %s says %s, you say %s\n", record.State(), f.Field, f.Server.By, f.Server.Value, f.Yours.Value)
	}

	record = must(box.Promote(ctx, record.ID))
	record = must(box.Wait(ctx, record.ID))
	fmt.Println(record.State(), "as version", record.Receipt.Version)
	// Output:
	// needs attention: crates: office says 12, you say 14
	// sent as version 2
}

// A screen subscribes, then redraws from the store on every signal.
func ExampleOutbox_Changes() {
	ctx := context.Background()
	dir, url, stop := startServer()
	defer stop()
	box := must(outbox.Open(ctx, outbox.Config{Dir: dir, URL: url, User: "ana", Token: "ana-token"}))
	defer box.Close()

	changes := box.Changes(ctx)
	must(box.Append(ctx, outbox.Write{Entity: "shipment-1", Type: "shipment.collected"}))
	for range changes {
		if len(must(box.Unsent(ctx))) == 0 {
			fmt.Println("everything is sent")
			break
		}
	}
	// Output: everything is sent
}

// A delete can be taken back while it has not left.
func ExampleOutbox_Undo() {
	ctx := context.Background()
	dir, url, stop := startServer()
	defer stop()
	box := must(outbox.Open(ctx, outbox.Config{Dir: dir, URL: url, User: "ana", Token: "ana-token", Offline: true}))
	defer box.Close()

	record := must(box.Append(ctx, outbox.Write{Entity: "shipment-1", Type: "shipment.deleted"}))
	fmt.Println("struck through:", record.IsDelete())
	fmt.Println("undone:", box.Undo(ctx, record.ID) == nil)
	// Output:
	// struck through: true
	// undone: true
}

// startServer runs the reference server, and gives a folder for the outbox.
func startServer() (dir, url string, stop func()) {
	dir = must(os.MkdirTemp("", "outbox-example-"))
	backend := must(server.Open(context.Background(), server.Config{
		DB:           filepath.Join(dir, "server.db"),
		Authenticate: server.BearerTokens(map[string]string{"ana-token": "ana", "office-token": "office"}),
	}))
	listener := httptest.NewServer(backend)
	return dir, listener.URL, func() {
		listener.Close()
		backend.Close()
		os.RemoveAll(dir)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
