package ledger

import (
	"fmt"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

// peer is what this node has seen of another. The times are this node's own, so clocks need not agree.
type peer struct {
	beat, epoch int64
	heard       time.Time // when beat last changed
	absentSince time.Time // zero while its lock is held
}

var errDropped = fmt.Errorf("%w: this node was silent for so long that its holds were freed", store.ErrUnavailable)

// beat shows that this node is alive and can write, and frees the holds of nodes that are not.
func (w *writer) beat() error {
	epoch, err := w.presence.Claim(w.fail)
	if err != nil {
		return err
	}
	starting := w.peers == nil
	listed, err := w.watchPeers()
	if err != nil {
		return err
	}

	now := time.Now()
	w.nextBeat = now.Add(w.timing.beat)
	w.pipe.Begin(false)
	w.pipe.Exec(`INSERT INTO nodes VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET beat = excluded.beat, epoch = excluded.epoch`,
		w.node, now.UnixMicro(), epoch)
	for id, p := range w.peers {
		// A restart of the server takes every node's lock, so only a lock lost
		// otherwise tells a starting node that its predecessor has died.
		gone := !p.absentSince.IsZero() && (starting && p.epoch == epoch || now.Sub(p.absentSince) > w.timing.reconnect)
		if gone || now.Sub(p.heard) > w.timing.silence {
			w.pipe.Exec(`DELETE FROM nodes WHERE id = ? AND beat = ?`, id, p.beat)
			delete(w.peers, id)
		}
	}
	w.pipe.Exec(`DELETE FROM holds WHERE node_id NOT IN (SELECT id FROM nodes)`)
	if err := w.pipe.Commit(); err != nil {
		return err
	}
	if !listed && !starting && w.Err() == nil {
		return errDropped
	}
	return nil
}

// watchPeers updates w.peers, and reports whether this node is still among the nodes.
func (w *writer) watchPeers() (listed bool, err error) {
	now := time.Now()
	peers := map[int64]peer{}
	w.pipe.Begin(false)
	w.pipe.Query(func(row []int64) {
		id, beat, epoch := row[0], row[1], row[2]
		if id == w.node {
			listed = true
		} else if peers[id] = w.peers[id]; peers[id].beat != beat {
			peers[id] = peer{beat: beat, epoch: epoch, heard: now}
		}
	}, `SELECT id, beat, epoch FROM nodes`)
	if err := w.pipe.Commit(); err != nil {
		return false, err
	}
	for id, p := range peers {
		absent, err := w.presence.Absent(id)
		if err != nil {
			return false, err
		}
		if !absent {
			p.absentSince = time.Time{}
		} else if p.absentSince.IsZero() {
			p.absentSince = now
		}
		peers[id] = p
	}
	w.peers = peers
	return listed, nil
}

// recover writes what was kept during an outage and records this node's holds
// again, since a crash may have lost them. Only then does it accept new work.
func (w *writer) recover() error {
	w.mu.Lock()
	faults := w.faults
	w.mu.Unlock()

	for _, step := range []func() error{w.beat, w.drain, w.restate} {
		if err := step(); err != nil {
			w.peers = map[int64]peer{} // their silence may have been the database's
			return err
		}
	}
	for _, p := range w.peers {
		// Give the others a moment to record theirs, before anything is granted.
		if time.Since(p.absentSince) < w.timing.reconnect/2 {
			return w.Err()
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.faults != faults || w.closed {
		return w.Err()
	}
	w.down.Store(nil)
	w.logger.Info("the ledger can write again")
	return nil
}

func (w *writer) restate() error {
	r := &round{restate: true}
	now := time.Now()
	w.mu.Lock()
	for _, p := range w.purses {
		p.ceiling, p.recorded = 0, record{}
		if p.held+p.owed > 0 {
			r.include(p, now)
		}
	}
	clear(w.lent)
	w.mu.Unlock()
	return w.commit(r)
}

// leave frees this node's holds. If it fails, the next node to notice does so.
func (w *writer) leave() {
	w.pipe.Begin(false)
	w.pipe.Exec(`DELETE FROM nodes WHERE id = ?`, w.node)
	w.pipe.Exec(`DELETE FROM holds WHERE node_id = ?`, w.node)
	if err := w.pipe.Commit(); err != nil {
		w.logger.Warn("this node's holds stay until another node frees them", "error", err)
	}
}
