#compdef weft
# Completes weft's command lines in zsh, by asking weft. No candidate is ever expanded.

_weft() {
	local -a reply head candidates
	local line program=${(Q)words[1]}

	reply=("${(@f)$("${program/#\~\//$HOME/}" completion --candidates -- \
		"${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
	head=(${=reply[1]})
	case $head[1] in
	words)
		for line in "${(@)reply[2,-1]}"; do
			line=${${line//\\/\\\\}//:/\\:}
			candidates+=("${line/$'\t'/:}")
		done
		_describe weft candidates
		;;
	files) compset -p $head[2]; _files ;;
	folders) compset -p $head[2]; _files -/ ;;
	users) compset -p $head[2]; _users ;;
	program)
		shift $((head[2] + 1)) words
		((CURRENT -= head[2] + 1))
		_normal
		;;
	esac
}

# Found on $fpath, this file is the function's body. It may also be sourced.
if [[ $funcstack[1] == _weft ]]; then
	_weft "$@"
else
	compdef _weft weft
fi
