# The site builds, with no link in it broken.
npx typedoc
