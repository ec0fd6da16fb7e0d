package main

import (
	"context"
	"sync"
	"testing"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
)

// onPostgres is the reference with a database for each scenario, which its
// replicas and relaunches share.
type onPostgres struct {
	suites.Server
	t         *testing.T
	cluster   *testenv.Cluster
	databases *sync.Map // by the scenario's folder
}

func (s onPostgres) Launch(ctx context.Context, place suites.Place) (suites.ServerInstance, error) {
	dsn, made := s.databases.Load(place.Dir)
	if !made {
		dsn = s.cluster.Database(s.t)
		s.databases.Store(place.Dir, dsn)
	}
	return suites.CommandServer(refends.ServeCommand(testenv.Deadzone(s.t), "--db", dsn.(string))).Launch(ctx, place)
}

// reference runs on the cluster, or on SQLite if that is nil.
func reference(t *testing.T, cluster *testenv.Cluster) suites.Target {
	server := suites.CommandServer(refends.ServeCommand(testenv.Deadzone(t)))
	if cluster != nil {
		server = onPostgres{server, t, cluster, new(sync.Map)}
	}
	return suites.Target{Config: config.Config{Server: refends.Config()}, Client: refends.Client(""), Server: server}
}

func TestReferencePassesOnPostgres(t *testing.T) {
	t.Parallel()
	assertPasses(t, run(t, reference(t, testenv.StartPostgres(t)), 1))
}
