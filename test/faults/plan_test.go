//go:build e2e

package faults

import (
	"cmp"
	"math/rand/v2"
	"time"
)

// A campaign is a choice of stories and faults, and how many of each to play.
type campaign struct {
	stories     []story
	faults      []fault
	runs, blows int
	// seconds are the lengths that an outage or a freeze may have.
	seconds []int
}

// A round is one fault and the runs that start with it. The first of them is the fault's own.
type round struct {
	fault
	victim  int
	lasts   time.Duration
	stories []story
	seeds   []uint64
}

// rarity is how many times the deck of stories is dealt for each time that a rare one is played.
const rarity = 8

// plan makes every choice before anything starts, so that a seed means the same on any machine.
func (c campaign) plan(seed uint64) []round {
	random := rand.New(rand.NewPCG(seed, 0))
	nextFault, nextStory := deck(random, c.faults), deck(random, c.stories)
	rounds := make([]round, c.blows)
	add := func(r *round, s story) {
		r.stories = append(r.stories, s)
		r.seeds = append(r.seeds, random.Uint64())
	}
	for i := range rounds {
		length := time.Duration(c.seconds[random.IntN(len(c.seconds))]) * time.Second
		rounds[i] = round{fault: nextFault(), victim: random.IntN(2), lasts: cmp.Or(*lasts, length)}
		add(&rounds[i], *cmp.Or(ownStories[rounds[i].name], &everyStep))
	}
	dealt := map[string]int{}
	for i := c.blows; i < c.runs; {
		s := nextStory()
		dealt[s.name]++
		if !s.want.rare || dealt[s.name]%rarity == 1 {
			add(&rounds[i%c.blows], s)
			i++
		}
	}
	return rounds
}

// deck deals every card once, in random order, before it deals any again.
func deck[T any](random *rand.Rand, cards []T) func() T {
	var order []int
	return func() T {
		if len(order) == 0 {
			order = random.Perm(len(cards))
		}
		card := cards[order[0]]
		order = order[1:]
		return card
	}
}
