package idempotency_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/deadzone/deadzone/reference/idempotency"
	"github.com/deadzone/deadzone/reference/store"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)

	db, err := store.Open(ctx, filepath.Join(dir, "shop.db")) // or a postgres:// DSN
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	if err := db.Migrate(ctx, "shop", `CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer TEXT, sku TEXT)`); err != nil {
		log.Fatal(err)
	}
	keys, err := idempotency.New(ctx, db, idempotency.Config{
		User: func(*http.Request) (string, error) { return "ana", nil }, // your own sign-in
	})
	if err != nil {
		log.Fatal(err)
	}

	orders := keys.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		write := idempotency.From(r.Context())
		var id int
		err := write.Tx.QueryRow(r.Context(), `INSERT INTO orders (buyer, sku) VALUES ($1, $2) RETURNING id`,
			write.User, string(write.Body)).Scan(&id)
		if err != nil {
			http.Error(w, "try again", http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, "order ", id)
	}))

	for _, key := range []string{"first", "first", "second"} {
		request, reply := httptest.NewRequest(http.MethodPost, "/orders", strings.NewReader("apples")), httptest.NewRecorder()
		request.Header.Set("Idempotency-Key", key)
		orders.ServeHTTP(reply, request)
		fmt.Println(reply.Code, reply.Body, reply.Header().Values(idempotency.ReplayedHeader))
	}
	// Output:
	// 201 order 1 []
	// 201 order 1 [true]
	// 201 order 2 []
}
