package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// moveKind is a way in which pods move to new nodes, with what that should take.
type moveKind struct {
	// pool and changed are the pool's settings for the move, without the closing brace.
	pool, changed   string
	prepare         func(*harness.Autoscaler)
	bought, evicted int
	atLast          string
}

var moveKinds = map[string]moveKind{
	"roll": {
		pool: "{maxSize: 9, serverType: cx33, location: fsn1, replace: {outdated: true}", changed: `, cloudInit: "#!/bin/sh\njoin v2"`,
		bought: 3, evicted: 12, atLast: "cx33 cx33 cx33",
		prepare: func(a *harness.Autoscaler) { a.Submit(12, service); a.Run(time.Hour) },
	},
	"downsize": {
		pool: threeTypes + consolidating, bought: 1, evicted: 3, atLast: "cx33",
		prepare: func(a *harness.Autoscaler) { build(a, service, node{"cx53", 3}) },
	},
	"merge": {
		pool: threeTypes + consolidating, bought: 1, evicted: 8, atLast: "cx43",
		prepare: func(a *harness.Autoscaler) {
			build(a, service, node{"cx33", 4}, node{"cx33", 4})
			a.Kill()
			a.Sleep(24 * time.Hour)
			a.Boot()
		},
	},
}

// move is one run of a moveKind.
type move struct {
	*harness.Autoscaler
	moveKind
	old []sim.Server
	// strangers counts the servers that the test has added.
	strangers int
	dir       string
}

func forEachMove(t *testing.T, scenario func(*move)) {
	t.Helper()
	for name, kind := range moveKinds {
		t.Run(name, func(t *testing.T) {
			m := &move{moveKind: kind, dir: t.TempDir()}
			withStockFlags(t, kind.pool+"}", func(a *harness.Autoscaler) {
				kind.prepare(a)
				m.Autoscaler, m.old, a.JoinTime = a, a.Cloud.Servers(), 2*time.Minute
				scenario(m)
			}, func(w *harness.World) {
				w.Env["HCLOUD_TOKEN"], w.Env["HCLOUD_TOKEN_FILE"] = "", m.write(w, "token", sim.Token)
			})
		})
	}
}

func (m *move) write(w *harness.World, name, content string) (path string) {
	path = filepath.Join(m.dir, name)
	w.NoError(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (m *move) configure(more string) { reconfigure(m.Autoscaler, m.pool+m.changed+more+"}") }

// begin runs until the first successor is booting.
func (m *move) begin() {
	m.configure("")
	for began := time.Now(); len(m.Cloud.Created()) == len(m.old); m.Run(m.Scan) {
		m.Less(time.Since(began), 3*time.Hour)
	}
	m.Run(20 * time.Second)
}

// waits asks for the move, and expects nothing to happen for two hours.
func (m *move) waits() {
	m.configure("")
	m.Run(2 * time.Hour)
	m.Empty(m.Evictions)
	m.Empty(m.Cloud.Deletions())
}

func (m *move) setStock(n int) {
	for _, serverType := range []string{"cx33", "cx43", "cx53"} {
		m.Cloud.SetStock(serverType, "fsn1", n)
	}
}

func (m *move) pauseForAnHour(meanwhile func(*harness.Autoscaler)) {
	m.begin()
	m.configure(", disruption: {paused: true}")
	m.Run(10 * time.Minute)
	meanwhile(m.Autoscaler)
	m.Run(50 * time.Minute)
	m.Empty(m.Evictions)
	m.Empty(m.Cloud.Deletions())
	m.configure("")
}

var moveCircumstances = map[string]func(*move){
	"a quota on servers": func(m *move) {
		m.Cloud.SetQuota(sim.ServerQuota, len(m.old))
		m.waits()
		m.Cloud.SetQuota(sim.ServerQuota, len(m.old)+1)
	},
	"a quota on primary IPs": func(m *move) {
		m.Cloud.SetQuota(sim.PrimaryIPQuota, 2*len(m.old))
		m.waits()
		m.Cloud.SetQuota(sim.PrimaryIPQuota, 2*len(m.old)+2)
	},
	"a full network": func(m *move) {
		network, err := m.Cloud.AddNetwork(sim.Network{Name: "private"})
		m.NoError(err)
		m.Register = joiningIf(func(s sim.Server) bool { return s.ServerType != "cx23" })
		var strangers []sim.Server
		for range 100 {
			strangers = append(strangers, m.AddServer(sim.ServerSpec{Network: network}))
		}
		m.strangers, m.Env["HCLOUD_NETWORK"] = len(strangers), "private"
		restartProvider(m.Autoscaler)
		m.waits()
		for _, s := range strangers[:m.bought] {
			m.Cloud.Delete(s.ID)
		}
	},
	"no free primary IP": func(m *move) {
		m.changed += ", primaryIPs: use=nodes"
		m.waits()
		for range m.bought {
			m.Cloud.AddPrimaryIP(sim.PrimaryIP{Labels: map[string]string{"use": "nodes"}})
		}
	},
	"stock that comes and goes": func(m *move) {
		m.configure("")
		for range 12 {
			m.setStock(0)
			m.Run(23 * time.Minute)
			m.setStock(1)
			m.Run(4 * time.Minute)
		}
		m.setStock(100)
	},
	"a slow boot": func(m *move) {
		m.JoinTime = 12 * time.Minute
		m.configure("")
	},
	"a revoked token": func(m *move) {
		m.begin()
		token := strings.Repeat("n", 64)
		m.Cloud.RequireToken(token)
		m.Run(10 * time.Minute)
		m.write(m.World, "token", token)
	},
	"a renewed secret": func(m *move) {
		m.changed = `, cloudInitTemplate: "#!/bin/sh\njoin v2 @@file:` + m.write(m.World, "secret", "first-secret-value") + `@@"`
		m.begin()
		for i := range 20 {
			m.write(m.World, "secret", fmt.Sprint("renewed-secret-", i))
			m.Run(time.Minute)
		}
	},
	"brief delete protection": func(m *move) {
		m.begin()
		m.Cloud.SetProtected(m.old[0].ID, true)
		m.Run(time.Minute)
		m.Cloud.SetProtected(m.old[0].ID, false)
	},
	"a pause":               func(m *move) { m.pauseForAnHour(func(*harness.Autoscaler) {}) },
	"a pause and a restart": func(m *move) { m.pauseForAnHour(restartProvider) },
}

func TestMovesBuyAndEvictOnceWhateverHoldsThemUp(t *testing.T) {
	t.Parallel()
	for name, circumstance := range moveCircumstances {
		t.Run(name, func(t *testing.T) {
			forEachMove(t, func(m *move) {
				circumstance(m)
				m.Run(5 * time.Hour)
				m.Empty(m.Waiting)
				m.Empty(marked(m.Autoscaler))
				m.Equal(m.atLast, strings.TrimSpace(strings.ReplaceAll(running(m.Autoscaler), "cx23", "")))
				m.Len(m.Cloud.Created(), len(m.old)+m.strangers+m.bought)
				m.LessOrEqual(len(m.Evictions), m.evicted)
			})
		})
	}
}

func TestNodeThatIsProtectedWhileItsSuccessorBootsKeepsItsPods(t *testing.T) {
	t.Parallel()
	for name, choose := range map[string]func([]sim.Server) int64{
		"first": func(servers []sim.Server) int64 { return servers[0].ID },
		"last":  func(servers []sim.Server) int64 { return servers[len(servers)-1].ID },
	} {
		t.Run(name, func(t *testing.T) {
			forEachMove(t, func(m *move) {
				m.begin()
				protected := choose(m.old)
				m.Cloud.SetProtected(protected, true)
				m.Run(2 * time.Hour)
				for _, e := range m.Evictions {
					m.NotEqual(protected, e.Server)
				}
				m.NotNil(m.Node(protected))
				m.Empty(marked(m.Autoscaler))
			})
		})
	}
}
