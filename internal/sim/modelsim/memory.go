package modelsim

import "sync"

// memory holds stored responses, their items and conversations. It forgets the
// oldest, so that a long-running demo stays small.
type memory struct {
	mu    sync.Mutex
	byID  map[string][]Message
	order []string
}

const remembered = 256

func (m *memory) keep(id string, conversation []Message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.byID[id]; !known {
		m.order = append(m.order, id)
	}
	m.byID[id] = conversation
	if len(m.order) > remembered {
		delete(m.byID, m.order[0])
		m.order = m.order[1:]
	}
}

func (m *memory) recall(id string) ([]Message, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	conversation, ok := m.byID[id]
	return conversation, ok
}
