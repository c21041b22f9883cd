# Completes weft's command lines in bash, by asking weft. No candidate is ever expanded.
# shellcheck shell=bash

# Bash splits words at =, : and @. This joins them again into `words`, without their quotes, and
# notes in `starts` where each began.
_weft_read_words() {
	local rest=$COMP_LINE i part

	for ((i = 0; i <= COMP_CWORD; i++)); do
		part=${COMP_WORDS[i]}
		if ((i == 0)) || [[ $rest == [[:space:]]* ]]; then
			words+=('')
			starts+=("$i")
		fi
		rest=${rest#*"$part"}
		words[-1]+=${part//[\\\'\"]/}
	done
}

# Appends to the typed text $1 what each candidate has beyond the whole word.
_weft_offer() {
	local line ending

	for line in "${reply[@]:1}"; do
		line=${line%%$'\t'*}
		ending=${line:${#words[-1]}}
		if [[ ${COMP_WORDS[COMP_CWORD]} == *[\'\"]* ]]; then
			[[ $ending == *[\'\"\\\$\`!]* ]] && continue # it could leave the quotes
		elif [[ $ending ]]; then
			printf -v ending %q "$ending"
		fi
		COMPREPLY+=("$1$ending")
	done
}

_weft() {
	local words=() starts=() reply=() kind number action

	COMPREPLY=()
	_weft_read_words
	mapfile -t reply < <("${1/#\~\//$HOME/}" completion --candidates -- \
		"${words[@]:1}" 2>/dev/null)
	read -r kind number <<<"${reply[0]-}"
	case $kind in
	words) _weft_offer "$2" ;;
	files | folders | users)
		action=${kind%s}
		[[ $kind == users ]] || compopt -o filenames
		# After a letter, as in -oNAME, bash would replace the option too.
		((number == 0)) || [[ ${words[-1]} == --* ]] || return 0
		mapfile -t COMPREPLY < <(compgen -A "${action/folder/directory}" -- "$2")
		;;
	program)
		if declare -F _command_offset >/dev/null; then
			_command_offset "${starts[number + 1]}"
		elif ((number + 2 == ${#words[@]})); then
			compopt -o filenames
			mapfile -t COMPREPLY < <(compgen -c -- "$2")
		else
			compopt -o default
		fi
		;;
	esac
}

complete -F _weft weft
