package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/deadzone/deadzone/reference/server"
)

// The office and a driver both edit a shipment that they saw at version 0.
func Example() {
	dir, _ := os.MkdirTemp("", "shipments")
	defer os.RemoveAll(dir)
	shipments, err := server.Open(context.Background(), server.Config{
		DB:           filepath.Join(dir, "server.db"),
		Authenticate: server.BearerTokens(map[string]string{"desk-token": "office", "van-token": "ana"}),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer shipments.Close()

	write := func(token, key, payload string) {
		body := `{"entity":"shipment-1","type":"shipment.edited","entityVersion":0,"payload":` + payload + `}`
		request, reply := httptest.NewRequest(http.MethodPost, "/v1/mutations", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Idempotency-Key", key)
		shipments.ServeHTTP(reply, request)

		var answer struct {
			Version int
			Title   string
		}
		if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d %+v\n", reply.Code, answer)
	}
	write("desk-token", "a", `{"crates":12}`)
	write("van-token", "b", `{"note":"fragile"}`) // another field: merged
	write("van-token", "b", `{"note":"fragile"}`) // a retry: replayed
	write("van-token", "c", `{"crates":14}`)      // a contradiction: kept as a conflict
	// Output:
	// 201 {Version:1 Title:}
	// 201 {Version:2 Title:}
	// 201 {Version:2 Title:}
	// 409 {Version:0 Title:Conflict}
}
