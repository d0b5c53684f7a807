; Binary trees: one that lives to the end, and many that die as soon as they are counted.
(define rounds (if size size 100))

(define short-lived (lambda (depth)
  (if (< 0 depth)
      (cons (short-lived (- depth 1)) (short-lived (- depth 1))))))

(define long-lived (lambda (depth)
  (if (< 0 depth)
      (cons (long-lived (- depth 1)) (long-lived (- depth 1))))))

(define count (lambda (tree)
  (if tree (+ 1 (+ (count (car tree)) (count (cdr tree)))) 0)))

(define churn (lambda (round total)
  (if (< round rounds)
      (churn (+ round 1) (+ total (count (short-lived (+ 6 (remainder round 7))))))
      total)))

(define keeper (long-lived 13))
(print (churn 0 0))
(print (count keeper))
(print (gc))
