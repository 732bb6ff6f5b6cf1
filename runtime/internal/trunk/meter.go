package trunk

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// window is what yamux buffers for one connection. It cannot be made smaller.
	window = 256 << 10
	// leastCharge pays for the account of a connection, which the peer may have made up.
	leastCharge = 1 << 10

	// As yamux's specification has them.
	headerSize = 12
	dataFrame  = 0
)

// meter is the server's end of a trunk's own connection. It passes on a frame of data only once
// there is room for it, so the rest waits in the kernel and in the sender.
type meter struct {
	net.Conn
	room *semaphore.Weighted
	life context.Context
	end  context.CancelFunc

	// header and body are what is left of the frame that is being read.
	header []byte
	body   int64

	mu       sync.Mutex
	accounts map[uint32]account // nil once closed
}

// account is one connection's buffer. That keeps its size until it is empty, and so does its charge.
type account struct{ unread, charged int64 }

func newMeter(conn net.Conn, room *semaphore.Weighted) *meter {
	life, end := context.WithCancel(context.Background())
	return &meter{Conn: conn, room: room, life: life, end: end, accounts: map[uint32]account{}}
}

func (m *meter) Read(p []byte) (int, error) {
	if len(m.header) == 0 && m.body == 0 {
		err := m.nextFrame()
		if err != nil {
			return 0, err
		}
	}
	if len(m.header) > 0 {
		n := copy(p, m.header)
		m.header = m.header[n:]
		return n, nil
	}
	n, err := m.Conn.Read(p[:min(int64(len(p)), m.body)])
	m.body -= int64(n)
	return n, err
}

func (m *meter) nextFrame() error {
	header := make([]byte, headerSize)
	_, err := io.ReadFull(m.Conn, header)
	if err != nil {
		return err
	}
	m.header = header
	if header[1] == dataFrame {
		m.body = int64(binary.BigEndian.Uint32(header[8:]))
	}
	if m.body == 0 {
		return nil
	}
	return m.charge(binary.BigEndian.Uint32(header[4:]), m.body)
}

func (m *meter) charge(id uint32, size int64) error {
	price := min(max(size, leastCharge), window)
	err := m.room.Acquire(m.life, price)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.accounts == nil {
		m.room.Release(price)
		return net.ErrClosed
	}
	a := m.accounts[id]
	kept := min(price, window-a.charged)
	m.room.Release(price - kept)
	m.accounts[id] = account{a.unread + size, a.charged + kept}
	return nil
}

// took reports whether the connection's buffer is now empty, and then gives its room back.
func (m *meter) took(id uint32, size int64) (empty bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.accounts[id]
	a.unread -= size
	if a.unread > 0 {
		m.accounts[id] = a
		return false
	}
	m.room.Release(a.charged)
	delete(m.accounts, id)
	return true
}

func (m *meter) Close() error {
	m.end()
	m.mu.Lock()
	for _, a := range m.accounts {
		m.room.Release(a.charged)
	}
	m.accounts = nil
	m.mu.Unlock()
	return m.Conn.Close()
}
