"""What a word is: folding, tokens, stems, language and stop words."""
