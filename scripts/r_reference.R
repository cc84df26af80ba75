# Reference values from R's `shapes`, for tests/test_kendall.py. See scripts/r_reference.py.
library(shapes)
files <- commandArgs(TRUE)
rows <- as.matrix(read.table(files[1]))
x <- aperm(array(t(rows), c(2, ncol(rows) / 2, nrow(rows))), c(2, 1, 3))
mirror <- function(shape) shape %*% diag(c(-1, 1))
distances <- sapply(2:11, function(i) c(
  procdist(x[, , 1], x[, , i], "full"),
  procdist(x[, , 1], x[, , i], "partial"),
  procdist(x[, , 1], x[, , i], "Riemannian"),
  procdist(x[, , 1], mirror(x[, , i]), "full"),
  procdist(x[, , 1], mirror(x[, , i]), "full", reflect = TRUE)
))
mean <- procGPA(x, eigen2d = TRUE, pcaoutput = FALSE, distances = FALSE)$mshape
writeLines(c(paste(sprintf("%.12g", distances), collapse = " "), paste(sprintf("%.12g", t(mean)), collapse = " ")), files[2])
