package catalogs

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"
)

// describingMetastore has every database, described by its name.
type describingMetastore struct{ hms.ThriftHiveMetastore }

func (describingMetastore) GetDatabase(_ context.Context, name string) (*hms.Database, error) {
	return &hms.Database{Name: name, Parameters: map[string]string{"name": name}}, nil
}

func TestHiveTakesConcurrentCallsAndDroppedConnections(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		processor := hms.NewThriftHiveMetastoreProcessor(describingMetastore{})
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			protocol := thrift.NewTBinaryProtocolConf(thrift.NewTSocketFromConnConf(conn, nil), nil)
			_, _ = processor.Process(context.Background(), protocol, protocol)
			_ = conn.Close()
		}
	}()
	cat, err := Open(t.Context(), Config{URI: "thrift://" + listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	var callers sync.WaitGroup
	for i := range 16 {
		callers.Go(func() {
			name := fmt.Sprint("db", i)
			if got, err := cat.LoadNamespaceProperties(t.Context(), []string{name}); err != nil || got["name"] != name {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
		})
	}
	callers.Wait()
}
