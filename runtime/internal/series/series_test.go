package series

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

func sample(cpu float64, mem int64) Sample { return Sample{CPU: &cpu, Mem: &mem} }

// steady is a series with a sample every five seconds between two times.
func steady(r *Recorder, from, to time.Duration, s Sample) Series {
	for ; from < to; from += FirstStep {
		r.Add(from, from+FirstStep, s)
	}
	return r.Series()
}

func TestThinningKeepsPeaksAndMeans(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var r Recorder
		var now time.Duration
		var used, cpuPeak float64
		var memPeak int64
		for range 1 + random.IntN(5000) {
			span := time.Duration(4500+random.IntN(1000)) * time.Millisecond
			cpu, mem := 8*random.Float64(), random.Int64N(1<<36)
			r.Add(now, now+span, sample(cpu, mem))
			now += span
			used += cpu * span.Seconds()
			cpuPeak, memPeak = max(cpuPeak, cpu), max(memPeak, mem)
			if random.IntN(1000) == 0 { // the mom restarts
				r = Resume(r.Series())
			}
		}
		s := r.Series()
		var total float64
		var highest Point
		for i, p := range s.Points {
			total += float64(p.CPU.Mean) / Whole * min(s.Step(), s.Length-time.Duration(i)*s.Step()).Seconds()
			highest = joinPoints(highest, p)
		}
		if len(s.Points) > MaxPoints || now-s.Length > FirstStep/10 || math.Abs(total/used-1) > 0.01 {
			t.Errorf("seed %d: %d points over %s add up to %.0f s, want %.0f s over %s", seed, len(s.Points), s.Length, total, used, now)
		}
		if highest.Mem.Peak != memPeak/KiB || highest.CPU.Peak != int64(math.Round(cpuPeak*Whole)) || highest.GPU.Nodes != 0 {
			t.Errorf("seed %d: peaks %+v, want %f and %d", seed, highest, cpuPeak, memPeak/KiB)
		}
		if back, err := Decode(s.Encode()); err != nil || !reflect.DeepEqual(back, s) {
			t.Errorf("seed %d: decoded as %v, %v", seed, back, err)
		}
	}
}

func TestUnmeasuredTimeIsAGap(t *testing.T) {
	var r Recorder
	steady(&r, 0, time.Minute, sample(1, KiB))
	s := steady(&r, 2*time.Minute, 10*time.Minute, sample(1, KiB))
	for i, p := range s.Points {
		at := time.Duration(i) * s.Step()
		want := Level{1, Whole, Whole}
		if at >= time.Minute && at < 2*time.Minute {
			want = Level{}
		}
		if p.CPU != want {
			t.Errorf("at %s: %+v", at, p.CPU)
		}
	}
}

func TestReadingsALittleOffKeepToTheirStep(t *testing.T) {
	for _, off := range []time.Duration{-20 * time.Millisecond, 20 * time.Millisecond} {
		var r Recorder
		for i, cpu := range []float64{0, 4, 0} {
			from := time.Duration(i)*FirstStep + off
			r.Add(from, from+FirstStep, sample(cpu, 0))
		}
		if p := r.Series().Points; len(p) != 3 || p[0].CPU.Peak != 0 || p[1].CPU.Mean != 4*Whole || p[2].CPU.Peak != 0 {
			t.Errorf("off by %s: %+v", off, p)
		}
	}
}

func TestSumOfUnlikeSteps(t *testing.T) {
	long := steady(new(Recorder), 0, time.Hour, sample(2, 4*KiB))
	short := steady(new(Recorder), 0, 4*time.Minute, sample(0.5, KiB))
	sum := Sum(short, long)
	both := Point{CPU: Level{2, 250, 250}, Mem: Level{Nodes: 2, Peak: 5}}
	if sum.Length != time.Hour || sum.Points[0] != both || sum.Points[2] != both || sum.Points[3] != long.Points[3] {
		t.Errorf("the sum begins %+v", sum.Points[:4])
	}
}

// A server holds one for each part that runs.
func TestSeriesIsSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var r Recorder
	for at := time.Duration(0); at < MaxPoints*256*FirstStep; at += FirstStep {
		r.Add(at, at+FirstStep, sample(7+random.Float64(), 4<<30+random.Int64N(1<<30)))
	}
	size := len(r.Series().Encode())
	t.Logf("%d bytes", size)
	if size > 400 {
		t.Error("that is too much")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(steady(new(Recorder), time.Minute, time.Hour, sample(2, 1<<30)).Encode())
	f.Add([]byte{2, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Decode(data)
		if err != nil || len(data) == 0 {
			return
		}
		back, err := Decode(s.Encode())
		if err != nil || !reflect.DeepEqual(back, s) || len(s.Encode()) > MaxSize {
			t.Fatalf("%v became %v, %v", s, back, err)
		}
		r := Resume(Sum(s, back))
		r.Add(0, s.Length+time.Hour, sample(1, 1))
		if len(r.Series().Points) > MaxPoints {
			t.Fatal("too many points")
		}
	})
}
