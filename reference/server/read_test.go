package server_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/reference/server"
	"github.com/deadzone/deadzone/reference/store"
)

// stalled is a client that takes nothing until it is let go.
type stalled struct {
	*httptest.ResponseRecorder
	letGo chan struct{}
}

func (s stalled) Write(p []byte) (int, error) {
	<-s.letGo
	return s.ResponseRecorder.Write(p)
}

func TestStalledListsDoNotHoldUpOtherReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := open(t, server.Config{DB: filepath.Join(t.TempDir(), "server.db")})
		w.save("ana", `{"entity":"shipment","type":"shipment.collected","payload":{}}`)
		letGo := make(chan struct{})
		var lists sync.WaitGroup
		for range store.MaxReaders + 1 {
			lists.Go(func() {
				client := stalled{httptest.NewRecorder(), letGo}
				w.ServeHTTP(client, request("ana", http.MethodGet, "/v1/mutations", "", ""))
				assert.Contains(t, client.Body.String(), "shipment.collected")
			})
		}
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		one := httptest.NewRecorder()
		w.ServeHTTP(one, request("ana", http.MethodGet, "/v1/entities/shipment", "", "").WithContext(ctx))
		assert.Equal(t, http.StatusOK, one.Code)
		close(letGo)
		lists.Wait()
	})
}
