package durability

import (
	"testing"

	"golang.org/x/sys/unix"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
)

// A limit on the size of the gateway's files makes its writes fail as they do on a full disk.
func TestAFullDisk(t *testing.T) {
	t.Parallel()
	p := gt.StartProcess(t, gt.Options{Org: rich, Config: highRate})
	pid := p.Server.Process.Pid
	var usual unix.Rlimit
	must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &usual))
	checkOutage(t, p,
		func() { must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil)) },
		func() { must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil)) })
}
