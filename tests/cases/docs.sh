# shellcheck shell=bash
# The manual against the product.

once_settings_page_lists_every_setting() {
    run "$MULTIEP" --help
    sed -nE 's/^ +--([a-z-]+).*/\1/p' out | grep -vxE 'help|version|mpi' | tr a-z- A-Z_ | sort >flags
    sed -nE 's/^\| .MULTIEP_([A-Z_]+). .*/\1/p' "$SRCDIR/docs/settings.md" | sort >rows
    [[ -s flags ]]
    run diff flags rows
}

once_readme_lists_every_page() {
    local page

    for page in "$SRCDIR"/docs/*.md; do
        run grep -qF "(docs/${page##*/})" "$SRCDIR/README.md"
    done
}

once_links_lead_somewhere() {
    local page link heading

    for page in "$SRCDIR"/*.md "$SRCDIR"/docs/*.md; do
        grep -oE '\]\([^):]+\)' "$page" | tr -d ']()' >links || true
        while IFS='#' read -r link heading; do
            link=${page%/*}/${link:-${page##*/}}
            [[ -e $link ]] || fail "$page links to $link, which is missing"
            [[ $heading ]] || continue
            sed -nE 's/^#+ //p' "$link" | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\n-' >headings
            expect_lines headings "^$heading$"
        done <links
    done
}

once_lint_holds_includes_to_the_layers() {
    [[ -x $SRCDIR/.ci/layers ]] || skip "not a checkout"
    mkdir -p lib/endpoint lib/unlisted
    echo '#include "lib/base/lock.h"' | tee lib/unlisted/new.c >lib/endpoint/down.c
    echo '#include "lib/coll/coll.h"' >lib/endpoint/up.c
    run "$SRCDIR/.ci/layers" lib/endpoint/down.c
    try "$SRCDIR/.ci/layers" lib/*/*.c
    expect_failure
    expect_err '^lib/endpoint/up.c:1: .* not below it' 1
    expect_err '^lib/unlisted/new.c:1: .* no layer lib/unlisted' 1
}
