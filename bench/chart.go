package main

import (
	"fmt"
	"math"
)

// chart draws each lead as a bar, on a logarithmic scale from 1x.
func chart(leads []lead) []byte {
	const left, top, row, decade = 170, 44, 16, 220
	height := top + row*len(leads) + 10
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="760" height="%d" font-family="sans-serif" font-size="11">`+"\n"+
		`<rect width="100%%" height="100%%" fill="white"/><text x="8" y="16" font-size="13">How many times faster whelk is than the fastest other shell</text>`+"\n", height)
	for _, tick := range []float64{1, 2, 5, 10, 20, 50, 100} {
		svg = fmt.Appendf(svg, `<path d="M%.0[1]f %[2]dV%[3]d" stroke="#ddd"/><text x="%.0[1]f" y="%[2]d" dy="-4" text-anchor="middle">%[4]vx</text>`+"\n",
			left+decade*math.Log10(tick), top-4, height-6, tick)
	}
	colours := map[string]string{"short": "#4477aa", "script": "#228833", "data": "#ccbb44", "tree": "#aa3377"}
	for i, l := range leads {
		y, width := top+row*i, decade*math.Log10(min(max(l.times, 1), 300))
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="12" fill="%s"/><text x="%.0f" y="%d">%.1f</text>`+"\n",
			left-6, y+10, l.name, left, y, width, colours[l.group()], left+width+4, y+10, l.times)
	}
	return append(svg, "</svg>\n"...)
}
