package proxy_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/deadzone/deadzone/proxy"
)

// The first reply is cut off, and the retry gets through.
func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "saved") }))
	defer server.Close()

	p, err := proxy.Start(proxy.Config{Upstream: server.Listener.Addr().String()})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()
	if err := p.AddToxic(proxy.Toxic{Name: "cut", Type: "reset_peer", Connections: 1}); err != nil {
		log.Fatal(err)
	}

	for range 2 {
		reply, err := server.Client().Post("http://"+p.Addr(), "text/plain", nil)
		if err != nil {
			fmt.Println("no reply")
			continue
		}
		fmt.Println(reply.Status)
		reply.Body.Close()
	}
	fmt.Println("fired:", p.Fired("cut"))
	// Output:
	// no reply
	// 200 OK
	// fired: 1
}
