package fakeserver_test

import (
	"fmt"
	"log"
	"net/http"

	"github.com/deadzone/deadzone/fakeserver"
)

// A client that retries with no key has its order placed twice. In a test,
// fakeserver.NewTest(t, handler) starts the fake, and checks that each fault fired.
func Example() {
	handler := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fmt.Println("order placed") })
	fake, err := fakeserver.Start(fakeserver.Config{Handler: handler, Faults: []fakeserver.Fault{fakeserver.DropReply(), fakeserver.Status(503)}})
	if err != nil {
		log.Fatal(err)
	}
	defer fake.Close()

	for range 3 {
		if resp, err := http.Post(fake.URL()+"/orders", "", nil); err == nil {
			fmt.Println(resp.Status)
			resp.Body.Close()
		}
	}
	// Output:
	// order placed
	// 503 Service Unavailable
	// order placed
	// 200 OK
}
