// An adapter for go-retryablehttp. It stays online: a write is answered only once it is saved or has failed.
package main

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

func main() {
	var m struct { // each message is decoded over the last, so the fields of start remain
		Seq                                 int
		Op, URL, Token, Write, Entity, Type string
		Payload                             json.RawMessage
		Timing                              map[string]time.Duration
	}
	client, attention := retryablehttp.NewClient(), []string{}
	for in := json.NewDecoder(os.Stdin); in.Decode(&m) == nil; {
		switch m.Op {
		case "start":
			client.RetryWaitMin = m.Timing["retry_min_ms"] * time.Millisecond
			client.RetryWaitMax = m.Timing["retry_max_ms"] * time.Millisecond
			client.HTTPClient.Timeout = m.Timing["timeout_ms"] * time.Millisecond
		case "write":
			body, _ := json.Marshal(map[string]any{"entity": m.Entity, "type": m.Type, "payload": m.Payload})
			req, _ := retryablehttp.NewRequest("POST", m.URL+"/v1/mutations", body)
			req.Header = http.Header{"Authorization": {"Bearer " + m.Token}, "Content-Type": {"application/json"}, "Idempotency-Key": {rand.Text()}}
			// Read inside the retry loop, a reply that is cut short or is not JSON is retried too.
			req.SetResponseHandler(func(reply *http.Response) error { return json.NewDecoder(reply.Body).Decode(new(any)) })
			reply, err := client.Do(req)
			if err == nil {
				reply.Body.Close()
			}
			if err != nil || reply.StatusCode != http.StatusCreated {
				attention = append(attention, m.Write)
			}
		}
		_ = json.NewEncoder(os.Stdout).Encode(map[string]any{"re": m.Seq, "name": "go-retryablehttp", "attention": attention})
	}
}
