# Draws the quartiles from bench/programs. Each program has two bars, on a scale on which its run
# without multiep is 100%. The dark part of a bar is the time in MPI.
function bar(y, whole, in_mpi, light, dark,    scale) {
    scale = WIDTH / $3
    in_mpi = $in_mpi < $whole ? $in_mpi : $whole
    printf "<path d='M%d %dh%.1f' stroke='%s' stroke-width='12'/>", LEFT, y, $whole * scale, light
    printf "<path d='M%d %dh%.1f' stroke='%s' stroke-width='12'/>", LEFT, y, in_mpi * scale, dark
    printf "<path d='M%.1f %dH%.1f' stroke='#222'/>\n", LEFT + $(whole - 1) * scale, y,
           LEFT + $(whole + 1) * scale
}

function key(x, colour, text) {
    printf "<path d='M%d 20h16' stroke='%s' stroke-width='12'/><text x='%d' y='24'>%s</text>\n",
           x, colour, x + 22, text
}

BEGIN { LEFT = 230; WIDTH = 420; TOP = 50; ROW = 36 }

{ rows[NR] = $0 }

END {
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='780' height='%d' ", TOP + NR * ROW + 20
    print "font-family='sans-serif' font-size='12' fill='#222'>"
    print "<rect width='100%' height='100%' fill='white'/>"
    key(LEFT, "#c8c8c8", "Open MPI alone")
    key(LEFT + 140, "#9ecae8", "with multiep")
    key(LEFT + 260, "#666666", "dark: time in MPI")
    for (row = 1; row <= NR; row++) {
        $0 = rows[row]
        y = TOP + (row - 1) * ROW
        printf "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", LEFT - 8, y + 11, $1
        bar(y, 3, 9, "#c8c8c8", "#666666")
        bar(y + 13, 6, 12, "#9ecae8", "#0072b2")
        printf "<text x='770' y='%d' text-anchor='end' font-weight='bold'>%.2fx</text>\n", y + 11,
               $3 / $6
    }
    printf "<text x='%d' y='%d'>Run time from mpirun to its end; shorter is better. ", LEFT, y + 44
    print "Lines span the quartiles.</text>\n</svg>"
}
